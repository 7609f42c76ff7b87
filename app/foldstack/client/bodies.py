"""The types of the responses, which are plain dicts. A test compares them with OpenAPI."""

from typing import Any, Generic, Literal, TypedDict, TypeVar

Item = TypeVar("Item")


class PageBody(TypedDict, Generic[Item]):
    items: list[Item]
    total: int


class NoticeBody(TypedDict):
    code: str
    message: str
    column: str | None
    fixes: list[dict[str, Any]]


class DatasetBody(TypedDict):
    id: str
    name: str
    rows: int
    columns: list[dict[str, Any]]
    warnings: list[NoticeBody]
    options: dict[str, Any]
    size_bytes: int
    created_at: str


class JobBody(TypedDict):
    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    message: str | None
    model_id: str | None
    error: str | None
    warnings: list[NoticeBody]
    dataset_id: str
    name: str
    target: str
    method: str
    created_at: str
    started_at: str | None
    finished_at: str | None


class PreviewBody(TypedDict):
    task: str
    metric: str
    positive: Any
    rows: int
    structure: dict[str, Any]
    dropped: list[dict[str, str]]
    warnings: list[NoticeBody]


class ScoreBody(TypedDict):
    metric: str
    higher_is_better: bool
    score: float | None
    score_interval: list[float] | None
    baseline: float | None
    warnings: list[NoticeBody]


class EvaluationBody(ScoreBody):
    metrics: dict[str, float | None]
    rows_scored: int
    cost: dict[str, float] | None


class ListedModelBody(ScoreBody):
    id: str
    name: str
    version: int
    live: bool
    job_id: str | None
    dataset_id: str | None
    trained_by: dict[str, Any] | None
    promoted_by: dict[str, Any] | None
    method: str
    task: Literal["classification", "regression"]
    target: str
    classes: list[Any] | None
    rows: int
    size_bytes: int
    created_at: str


class ModelBody(ListedModelBody, EvaluationBody):
    """A model with its report, of which these are the main fields."""

    positive: Any
    threshold: float | None
    quantile: float | None
    exposure: str | None
    monotone: dict[str, str] | None
    features: list[dict[str, Any]]
    dropped: list[dict[str, Any]]
    validation: str
    combiner: str
    members: list[dict[str, Any]]
    importance: list[dict[str, Any]]
    seconds: float


class KeyBody(TypedDict):
    id: str
    name: str
    role: Literal["predict", "read", "train", "admin"]
    created_at: str


class NewKeyBody(KeyBody):
    key: str


class ScoredFileBody(TypedDict):
    model: str
    output: str
    warnings: list[NoticeBody]
