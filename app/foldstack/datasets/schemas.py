"""The request and response schemas of datasets."""

import re
from collections import Counter
from datetime import datetime
from typing import Annotated, Any, get_args

import orjson
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ensemble_core.errors import InputError, Notice
from ensemble_core.tables import ColumnType, Profile, ReadOptions
from foldstack.http.routing import Strict
from foldstack.http.validation import validated

DatasetName = Annotated[str | None, Field(min_length=1, max_length=255)]
Types = dict[str, ColumnType]

_TYPES = get_args(ColumnType)
# A column's name may itself hold commas and colons, so only a type's name ends a pair.
_TYPE_PAIR = re.compile(rf"(.+?)[:=] ?({'|'.join(_TYPES)}) ?(?:,|$)", re.DOTALL)


class UploadQuery(ReadOptions):
    """The options for reading a file, as query parameters."""

    name: DatasetName = Field(None, description="The default is the file's name.")
    types: list[str] = Field(  # type: ignore[assignment]
        [],
        description="Corrects types: `zip:category`, repeated or with commas, or a JSON object.",
        examples=[["zip:category"]],
    )

    def read_options(self) -> ReadOptions:
        types = {column: kind for text in self.types for column, kind in _types_in(text).items()}
        return validated(ReadOptions, self.model_dump(exclude={"name"}) | {"types": types})


def _types_in(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise InputError(f"'types' is not valid JSON: {error}.") from error
    types, position = {}, 0
    while position < len(text):
        pair = _TYPE_PAIR.match(text, position)
        if pair is None:
            raise InputError(
                f"'types' cannot be '{text[position:]}': write column:type, as in zip:category, "
                f"with one of {', '.join(_TYPES)}."
            )
        types[pair[1].strip()], position = pair[2], pair.end()
    return types


class RereadRequest(ReadOptions):
    """The options to change. Another sheet is another table, so it starts with none set."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"types": {"zip": "category"}}]})

    name: DatasetName = Field(None, description="The default is the same name.")

    def applied_to(self, earlier: ReadOptions) -> tuple[ReadOptions, Types]:
        """Also return the earlier corrections whose columns may now have other names."""
        changes = self.model_dump(exclude={"name"}, exclude_unset=True)
        if changes.get("sheet", earlier.sheet) != earlier.sheet:
            return ReadOptions(**changes), {}
        changed = earlier.model_copy(update=changes | {"types": self.types})
        if (changed.header, changed.encoding) != (earlier.header, earlier.encoding):
            return changed, earlier.types
        return changed.model_copy(update={"types": earlier.types | self.types}), {}


class DeleteOptions(Strict):
    unused: bool = Field(False, description="Refuse with 409 if any job or model has used it.")


class CombineRequest(Strict):
    dataset_ids: list[str] = Field(min_length=2, max_length=1000, description="In their order.")
    name: DatasetName = Field(None, description="The default joins their names.")

    @field_validator("dataset_ids")
    @classmethod
    def _each_once(cls, ids: list[str]) -> list[str]:
        if repeated := [each for each, times in Counter(ids).items() if times > 1]:
            raise ValueError(f"'{repeated[0][:100]}' is given twice, which would repeat its rows")
        return ids


class Dataset(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str = Field(examples=["churn.csv"])
    rows: int = Field(examples=[7043])
    columns: list[Profile]
    warnings: list[Notice]
    options: ReadOptions = Field(description="How the file was read.")
    size_bytes: int
    created_at: datetime
