"""A request for predictions, whatever protocol it came in, and the one way to answer it."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import orjson
import pydantic_core
from pydantic import BaseModel, ValidationError

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.model.answer import Answer, Options
from foldstack.http.validation import sentence
from foldstack.models.cache import Served

Shape = TypeVar("Shape", bound=BaseModel)
Row = dict[str, Any]

JSON = "application/json"


@dataclass(slots=True)
class Reply:
    content: bytes
    media_type: str = JSON
    headers: dict[str, str] = field(default_factory=dict)


class Question(ABC):
    """Each protocol reads one from a body, and words the answer in its own way."""

    reference: str
    options: Options
    size: int  # the number of rows, or a bound on it

    @abstractmethod
    def rows(self, schema: Schema) -> Sequence[Row]: ...

    def word(self, served: Served, answer: Answer) -> Reply:
        given = {name: value for name, value in vars(answer).items() if value is not None}
        return Reply(to_json({"model": served.id, **given}))

    def answer(self, served: Served, most_rows: int, threads: int | None) -> Answer:
        model = served.model
        rows = self.rows(model.schema)
        if not rows:
            raise InputError("The request has no rows; send at least one.")
        if len(rows) > most_rows:
            raise InputError(
                f"The request has {len(rows):,} rows, over the limit of {most_rows:,}; "
                "send them as a file to /predict?model=…, or in several requests."
            )
        return model.answer(model.schema.encode_rows(rows), self.options, threads)


def from_json(body: bytes, advice: str = "") -> Any:
    # Unlike orjson, this keeps long integers exact, and lets a NaN through to be named by column.
    try:
        return pydantic_core.from_json(body.removeprefix(codecs.BOM_UTF8), cache_strings="keys")
    except ValueError as error:
        raise InputError(f"The body is not valid JSON ({error}){advice}.") from None


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:  # a label beyond 64 bits, or an array not in row order
        return pydantic_core.to_json(value, inf_nan_mode="null", fallback=lambda a: a.tolist())


def validated(shape: type[Shape], value: object) -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise InputError(sentence(error.errors())) from None
