"""Foldstack's own request: a model, rows and options."""

from app.predictions.question import Question, Row, from_json, validated
from app.predictions.schemas import PredictionRequest
from ensemble_core.model import PLAIN
from ensemble_core.tables import Schema


class RowsQuestion(Question):
    def __init__(self, body: bytes) -> None:
        match from_json(body, "; to score a file, name the model in the query: ?model=…"):
            case {"model": str(reference), "rows": list(rows)} as asked if len(asked) == 2:
                self.reference, self._rows, self.options = reference, rows, PLAIN
            case asked:
                request = validated(PredictionRequest, asked)
                self.reference, self._rows, self.options = request.model, request.rows, request
        self.size = len(self._rows)

    def rows(self, schema: Schema) -> list[Row]:
        return self._rows
