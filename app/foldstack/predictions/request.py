"""A parsed prediction request in any protocol, and Foldstack's own form of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import orjson
import pydantic_core
from fastapi import Response

from ensemble_core.arrays import Floats
from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.model.answer import Answer, Options
from foldstack.http.bodies import parse_json
from foldstack.http.validation import validated
from foldstack.models.cache import LoadedModel
from foldstack.monitor.ids import request_ids
from foldstack.monitor.recorder import Identified
from foldstack.predictions.budget import Budget
from foldstack.predictions.schemas import PredictionRequest

Row = dict[str, Any]

JSON = "application/json"


class ParsedRequest(ABC):
    """Each protocol has a subclass, which parses its body and may render its own response."""

    reference: str
    options: Options
    size: int  # This is the number of rows, or an upper bound on it.
    ids: list[Any] | None = None
    identified: Identified | None = None
    x: Floats  # Predicting leaves the rows' features here, for the monitor.

    @abstractmethod
    def rows(self, schema: Schema) -> Sequence[Row]: ...

    def render(self, loaded: LoadedModel, answer: Answer) -> Response:
        return Response(to_json({"model": loaded.id, **json_fields(answer)}), media_type=JSON)

    def predict(
        self, loaded: LoadedModel, max_rows: int, threads: int | None, budget: Budget | None = None
    ) -> Answer:
        model = loaded.model
        rows = self.rows(model.schema)
        if not rows:
            raise InputError("The request has no rows; send at least one.")
        if len(rows) > max_rows:
            raise InputError(
                f"The request has {len(rows):,} rows, over the limit of {max_rows:,}; "
                "send them as a file to /predict?model=…, or in several requests."
            )
        if budget:
            budget.check(len(rows))
        encoded = model.schema.encode_rows(rows)
        answer = model.answer(encoded, self.options, threads)
        self.x, answer.ids = encoded.x, self.ids
        return answer


class NativeRequest(ParsedRequest):
    """The body of POST /predict, which holds a model, rows and options."""

    def __init__(self, body: bytes) -> None:
        fields = parse_json(body, "; to score a file, name the model in the query: ?model=…")
        request = validated(PredictionRequest, fields)
        self.reference, self._rows, self.options = request.model, request.rows, request
        self.size = len(self._rows)
        if request.ids is not None:
            self.ids = request.ids
            self.identified = (request_ids(self.ids, self.size), self._rows, request.coverage)

    def rows(self, schema: Schema) -> list[Row]:
        return self._rows


def json_fields(answer: Answer) -> dict[str, Any]:
    """Leave out what does not apply."""
    return {name: value for name, value in vars(answer).items() if value is not None}


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:  # orjson refuses huge integers and non-contiguous arrays.
        return pydantic_core.to_json(value, inf_nan_mode="null", fallback=lambda a: a.tolist())
