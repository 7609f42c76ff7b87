"""The request and response schemas of models."""

from datetime import datetime
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, Field

from ensemble_core.arrays import Label, Task
from ensemble_core.errors import Notice
from ensemble_core.model.comparison import Comparison
from ensemble_core.model.effects import Effect
from ensemble_core.report import Method, Report
from ensemble_core.scoring.metrics import MetricName
from ensemble_core.scoring.results import SegmentedEvaluation
from foldstack.http.routing import Paging, Strict
from foldstack.jobs.names import ModelName
from foldstack.jobs.schemas import FORCE

EXAMPLE_ID = "9b1d4c7e2f6a48d0b3e5a7c9d1f20486"
REFERENCE = "A model's id, `name@version`, or a bare name for its live version."

Reference = Annotated[str, Path(description=REFERENCE, examples=["churn"])]


class KeyUsed(BaseModel):
    id: str | None = Field(description="Null for a key that is set in a variable.")
    name: str = Field(examples=["analyst"])


class ModelIdentity(BaseModel):
    id: str = Field(examples=[EXAMPLE_ID])
    name: str = Field(examples=["churn"])
    version: int = Field(examples=[1])
    live: bool = Field(description="Whether the bare name means this version.")
    job_id: str | None = Field(description="Null if it was imported, or its job was deleted.")
    dataset_id: str | None = Field(description="Null if it was imported.")
    trained_by: KeyUsed | None = Field(description="The key that trained or imported it.")
    promoted_by: KeyUsed | None = Field(description="The key that last made it live.")
    size_bytes: int
    created_at: datetime


class ModelSummary(BaseModel):
    """The fields of a report that lists show, which are small for any model."""

    method: Method
    task: Task
    target: str = Field(examples=["churned"])
    classes: list[Label] | None = Field(examples=[["no", "yes"]])
    metric: MetricName
    higher_is_better: bool
    score: float | None = Field(examples=[0.848])
    score_interval: tuple[float, float] | None
    baseline: float | None = Field(examples=[0.5])
    rows: int = Field(examples=[7043])
    warnings: list[Notice]


class ListedModel(ModelSummary, ModelIdentity):
    """A model in a list. Ask for the model itself to get the whole report."""


class ModelDetail(Report, ModelIdentity):
    """A model with its whole report."""


class EvaluationResponse(SegmentedEvaluation):
    model: str = Field(description="The id of the version that was scored.", examples=[EXAMPLE_ID])
    dataset_id: str


class EffectQuery(Strict):
    column: str = Field(description="One of the model's features.", examples=["tenure"])


class EffectResponse(Effect):
    model: str = Field(description="The id of the version that answered.", examples=[EXAMPLE_ID])


class ModelFilter(Paging):
    name: str | None = Field(None, description="List only the versions of this name.")
    live: bool | None = Field(None, description="List only live versions, or only the others.")


class PromoteOptions(Strict):
    force: bool = Field(False, description=FORCE)


class ImportQuery(PromoteOptions):
    name: ModelName = Field(description="The file becomes the next version of this name.")
    promote: bool = Field(False, description="Make the new version the live one.")


class DatasetChoice(Strict):
    dataset_id: str = Field(examples=[EXAMPLE_ID])


class EvaluationRequest(DatasetChoice):
    by: str | None = Field(None, description="Adds `segments`: a score for each of its values.")


class ComparisonRequest(DatasetChoice):
    against: str = Field(description=f"The other model. {REFERENCE}", examples=["churn@1"])


class ComparisonResponse(Comparison):
    model: str = Field(description="The id of this version.", examples=[EXAMPLE_ID])
    against: str = Field(description="The id of the other.", examples=[EXAMPLE_ID])
    dataset_id: str


class RetrainRequest(DatasetChoice):
    time_limit: float | None = Field(
        None, ge=1, le=604_800, description="Seconds for the job. Default: this version's limit."
    )
    promote: bool = Field(False, description="Make the new version the live one.")
    force: bool = Field(False, description=FORCE)
