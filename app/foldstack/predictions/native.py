"""Foldstack's own request: a model, rows and options."""

from ensemble_core.features.schema import Schema
from ensemble_core.model.model import PLAIN
from foldstack.predictions.request import Question, Row, from_json, validated
from foldstack.predictions.schemas import PredictionRequest


class RowsQuestion(Question):
    def __init__(self, body: bytes) -> None:
        asked = from_json(body, "; to score a file, name the model in the query: ?model=…")
        if _is_plain(asked):
            self.reference, self._rows, self.options = asked["model"], asked["rows"], PLAIN
        else:
            request = validated(PredictionRequest, asked)
            self.reference, self._rows, self.options = request.model, request.rows, request
        self.size = len(self._rows)

    def rows(self, schema: Schema) -> list[Row]:
        return self._rows


def _is_plain(asked: object) -> bool:
    """A sound request with no options, which leaves pydantic nothing to check."""
    return (
        isinstance(asked, dict)
        and len(asked) == 2
        and isinstance(asked.get("model"), str)
        and isinstance(asked.get("rows"), list)
    )
