"""The request and response schemas of jobs."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.errors import Notice
from ensemble_core.report import Method
from ensemble_core.spec import Spec
from foldstack.http.routing import Paging, Strict
from foldstack.jobs.names import ModelName
from foldstack.store.records import JobStatus

EXAMPLE_ID = "5f0c1e7a9b3d4c2e8a6f1b0d7c9e3a24"
FORCE = "Let it go live even with another target, other labels or more columns."


class JobRequest(Spec):
    """What to train. Only `dataset_id` and `target` are required."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"dataset_id": EXAMPLE_ID, "target": "churned", "name": "churn"},
                {"dataset_id": EXAMPLE_ID, "target": "price", "method": "bagging", "n_members": 50},
            ]
        }
    )

    dataset_id: str
    name: ModelName | None = Field(
        None, description="The model's name. Each job under a name makes its next version."
    )
    promote: bool = Field(False, description="Make the new version the live one.")
    force: bool = Field(False, description=FORCE)

    @property
    def spec(self) -> Spec:
        given = self.model_fields_set & Spec.model_fields.keys()
        return Spec.model_construct(**{field: getattr(self, field) for field in given})


class Waiting(Strict):
    wait: float = Field(
        0, ge=0, le=86_400, description="Wait up to this many seconds for the job to end."
    )


class JobFilter(Paging):
    status: JobStatus | None = None


class Job(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str = Field(examples=[EXAMPLE_ID])
    status: JobStatus
    progress: float = Field(description="The fraction done, from 0 to 1.", examples=[1.0])
    message: str | None = Field(
        description="What a running job is doing, or why its model did not go live."
    )
    model_id: str | None = Field(description="The model's id, once the job has succeeded.")
    error: str | None = Field(description="Why the job failed.")
    warnings: list[Notice] = Field(description="About the request, and its likely cost.")
    dataset_id: str
    name: str = Field(description="The model's name.", examples=["churn"])
    target: str = Field(examples=["churned"])
    method: Method
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
