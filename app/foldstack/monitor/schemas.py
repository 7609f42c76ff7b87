"""The request and response schemas of the monitor and of outcomes."""

from datetime import date, timedelta
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from ensemble_core.drift.description import ColumnDrift, PredictionDrift
from ensemble_core.errors import Notice
from ensemble_core.scoring.metrics import MetricName
from ensemble_core.tables import ReadOptions
from foldstack.datasets.schemas import DatasetName
from foldstack.http.routing import Strict
from foldstack.store.records import now

DEFAULT_DAYS = 7
MOST_NAMED_IDS = 1000

RowId = StrictStr | StrictInt
Name = Annotated[
    str, Path(description="A model's name. Its versions share outcomes.", examples=["churn"])
]


class Window(Strict):
    days: int = Field(DEFAULT_DAYS, ge=1, le=3660, description="How many days to cover.")
    until: date | None = Field(
        None, ge=date(2000, 1, 1), le=date(9000, 1, 1), description="The last day, in UTC."
    )

    def first_and_last(self) -> tuple[date, date]:
        last = self.until or now().date()
        return last - timedelta(days=self.days - 1), last


class DayReport(BaseModel):
    day: date
    rows: int
    drifted: list[str] = Field(description="The columns that this day's rows alone would flag.")
    predictions_drifted: bool
    mean_prediction: float | None


class LiveScore(BaseModel):
    """The version's score on the outcomes that arrived in the window, beside its report's."""

    rows: int
    rows_scored: int = Field(0, description="Of very many rows, only the latest are scored.")
    metric: MetricName
    higher_is_better: bool
    score: float | None = None
    score_interval: tuple[float, float] | None = None
    promised_score: float | None
    promised_score_interval: tuple[float, float] | None
    coverage: float | None = Field(None, description="How often an interval or set held the truth.")
    promised_coverage: float = Field(description="What most requests asked for, or else 0.9.")
    warnings: list[Notice] = []


class MonitorReport(BaseModel):
    model: str = Field(description="The id of the version.")
    since: date
    until: date
    rows: int = Field(description="The rows served in the window.")
    columns: list[ColumnDrift]
    predictions: PredictionDrift
    days: list[DayReport] = Field(description="Each day on which rows were served.")
    outcomes: LiveScore
    warnings: list[Notice]


class Outcome(Strict):
    id: RowId
    actual: StrictBool | StrictInt | StrictFloat | StrictStr


class OutcomesRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"outcomes": [{"id": "order-17", "actual": "yes"}]}]}
    )

    outcomes: list[Outcome] = Field(min_length=1)


class OutcomesQuery(ReadOptions):
    """The options for a file of outcomes."""

    id_column: str = Field("id", description="The file's column of ids.")
    actual_column: str | None = Field(None, description="Default: `actual`, or else the target.")


class OutcomesReceipt(BaseModel):
    added: int
    repeated: int = Field(description="These had arrived before, and count once.")
    corrected: int = Field(description="These replace another value for the same id.")
    unknown: int = Field(description="No kept row has these ids, so they were left out.")
    unknown_ids: list[str] = Field(description=f"The first {MOST_NAMED_IDS:,} of those.")
    warnings: list[Notice]


class OutcomesDatasetRequest(Strict):
    name: DatasetName = Field(None, description="The default names the model.")
