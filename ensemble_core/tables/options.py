"""The options that control how a file is read."""

from enum import Enum, auto
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

ColumnType = Literal["number", "category", "boolean", "datetime", "text"]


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


class Purpose(Enum):
    CELLS = auto()  # Read one batch, with all text as it was written.
    TYPING = auto()  # Read one batch, in which plain numbers may be parsed already.
    BATCHES = auto()  # Read batches of bounded size, where the format allows.
