"""The request and response schemas of predictions."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.arrays import Label
from ensemble_core.errors import Notice
from ensemble_core.model.answer import Explanation, Options, Reason
from ensemble_core.tables import ReadOptions
from foldstack.http.routing import Strict
from foldstack.models.schemas import EXAMPLE_ID, REFERENCE
from foldstack.monitor.schemas import RowId

_ROW: dict[str, Any] = {"tenure": 3, "plan": "basic"}


class PredictionRequest(Options):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"model": "churn", "rows": [_ROW]},
                {"model": "churn@2", "rows": [_ROW], "coverage": 0.9, "explain": True},
            ]
        }
    )

    model: str = Field(description=REFERENCE)
    rows: list[Any] = Field(
        description="Values by column name. Every feature is needed; null is a missing value.",
        json_schema_extra={"items": {"type": "object"}, "minItems": 1},
    )
    ids: list[RowId] | None = Field(
        None, description="One for each row. These rows are kept, so that outcomes can follow."
    )


class FileQuery(Options, ReadOptions):
    """The options for reading and scoring a file. Its columns get the model's types."""

    model: str = Field(description=f"Use this only with a file. {REFERENCE}")
    id_column: str | None = Field(
        None, description="A file's column of ids. Its rows are kept, so that outcomes can follow."
    )


class Predictions(BaseModel):
    """Each list has an entry for each row, in order. What does not apply is left out."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "model": EXAMPLE_ID,
                    "predictions": ["yes"],
                    "classes": ["no", "yes"],
                    "probabilities": [[0.31, 0.69]],
                    "warnings": [],
                }
            ]
        }
    )

    model: str = Field(description="The id of the version that answered.")
    ids: list[RowId] | None = None
    predictions: list[Label | None]
    classes: list[Label] | None = None
    probabilities: list[list[float | None]] | None = Field(
        None, description="In the order of `classes`."
    )
    intervals: list[tuple[float | None, float | None]] | None = None
    sets: list[list[Label]] | None = None
    members: dict[str, list[Label | None]] | None = None
    explanations: list[Explanation] | None = None
    reasons: list[list[Reason]] | None = None
    explained_classes: list[Label] | None = Field(
        None, description="The class whose probability each row's explanation or reasons are about."
    )
    warnings: list[Notice]


class SplitFrame(Strict):
    columns: list[str | int] | None = None
    data: list[list[Any]]
    index: list[Any] | None = Field(None, description="This is ignored.")

    @property
    def names(self) -> list[str] | None:
        """Return the column names, or None if the columns are only numbered."""
        if self.columns is None or self.columns == list(range(len(self.columns))):
            return None
        return [str(name) for name in self.columns]


class Invocation(Strict):
    """Give the rows in exactly one of MLflow's four forms."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"dataframe_split": {"columns": ["tenure", "plan"], "data": [[3, "basic"]]}},
                {"dataframe_records": [_ROW], "params": {"threshold": 0.3}},
            ]
        }
    )

    dataframe_split: SplitFrame | None = None
    dataframe_records: list[dict[str, Any]] | None = None
    instances: list[Any] | dict[str, Any] | None = None
    inputs: list[Any] | dict[str, Any] | None = None
    params: Options | None = None
