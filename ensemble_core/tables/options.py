"""The options that control how a file is read."""

from enum import Enum, auto
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ensemble_core.tables.values.numbers import is_ambiguous, parse_number
from ensemble_core.tables.values.text import to_text

ColumnType = Literal["number", "category", "boolean", "datetime", "text"]


def _as_entries(given: Any) -> list[str]:
    """Take one value, a list, numbers with commas between them, or values by column name."""
    if isinstance(given, dict):
        return [f"{name}:{value}" for name, some in given.items() for value in _as_entries(some)]
    if isinstance(given, list | tuple):
        return [entry for each in given for entry in _as_entries(each)]
    parts = [part.strip() for part in to_text(given).split(",")]
    if any(parse_number(part.rpartition(":")[2]) is None for part in parts):
        parts = [to_text(given)]
    elif len(parts) > 1 and is_ambiguous(to_text(given).rpartition(":")[2]):
        raise ValueError(f"{given} could be one value or two; write each alone, without a comma")
    return list(filter(None, parts))


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    encoding: str | None = Field(None, description="Of a text file, such as `cp1251`.")
    sheet: str | None = Field(None, description="Of a workbook: its name, or its number from 1.")
    header: bool | None = Field(
        None, description="Whether the table starts with column names. Default: judged from it."
    )
    dayfirst: bool | None = Field(None, description="Whether 01/02/2024 is the first of February.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, which settles values such as 1.234 and 1,234."
    )
    types: dict[str, ColumnType] = Field(
        {}, description="Types by column name, to correct a guess."
    )
    missing: Annotated[list[str], BeforeValidator(_as_entries)] = Field(
        [], description="Values that mean no answer: `9999` in any column, or `hours:9999` in one."
    )


class Purpose(Enum):
    CELLS = auto()  # Read one batch, with all text as it was written.
    TYPING = auto()  # Read one batch, in which plain numbers may be parsed already.
    BATCHES = auto()  # Read batches of bounded size where the format allows, in its own dtypes.
