"""What a model says about itself. Every score here comes from held-out rows."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.errors import Notice

Label = bool | int | float | str
Task = Literal["classification", "regression"]
Method = Literal["auto", "bagging", "select", "blend", "stack"]
MetricName = Literal[
    "roc_auc", "average_precision", "log_loss", "accuracy", "balanced_accuracy", "f1", "rmse", "mae"
]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Input(Part):
    name: str
    type: str
    example: Label | None = Field(None, description="A typical value, as a request would give it.")
    values: list[Label] | None = Field(None, description="The commonest values of a category.")


class Dropped(Part):
    column: str
    reason: str


class MemberScore(Part):
    name: str
    learner: str
    score: float | None
    weight: float | None = Field(None, description="Null where no single number applies.")


class Spread(Part):
    """Squared errors, for which mean_member_error = ensemble_error + spread."""

    mean_member_error: float
    ensemble_error: float
    spread: float


class BiasVariance(Part):
    name: str
    bias2: float
    variance: float
    noise: float | None
    error: float


class Importance(Part):
    column: str
    importance: float = Field(description="How much worse the score gets with it shuffled.")


class ClassScore(Part):
    label: Label
    rows: int
    precision: float | None
    recall: float | None


class Residuals(Part):
    """Of actual minus predicted."""

    mean: float
    deviation: float
    quantiles: dict[str, float]


class Curves(Part):
    """Points to draw, as (x, y)."""

    roc: list[tuple[float, float]] | None = None  # false positive rate, true positive rate
    calibration: list[tuple[float, float]] | None = None  # predicted, observed
    predicted_actual: list[tuple[float, float]] | None = None


class Evaluation(Part):
    """How predictions compare with the truth on some labelled rows."""

    metric: MetricName
    higher_is_better: bool
    score: float | None
    score_interval: tuple[float, float] | None = Field(description="95% interval for the score.")
    baseline: float | None = Field(description="What a constant prediction scores.")
    rows_scored: int
    metrics: dict[str, float | None] = Field(description="Every metric that suits the task.")
    confusion: list[list[int]] | None = Field(None, description="Actual by predicted class.")
    per_class: list[ClassScore] | None = None
    residuals: Residuals | None = None
    curves: Curves = Curves()
    warnings: list[Notice] = []


class Sketch(Part):
    """The fit of a model with one or two numeric features, to draw.

    Values are the prediction, or the positive class's probability. They follow `axes[0]`, or
    run over the grid of both axes with the second changing fastest.
    """

    columns: list[str]
    axes: list[list[float]]
    ensemble: list[float]
    members: list[list[float]]
    points: list[list[float]] = Field(description="Some training rows: features, then target.")


class Latency(Part):
    """What `max_latency_ms` bought, and what it cost."""

    budget_ms: float
    one_row_ms: float
    unlimited_one_row_ms: float
    unlimited_score: float | None


class Report(Evaluation):
    method: Method
    task: Task
    target: str
    classes: list[Label] | None
    positive: Label | None
    threshold: float | None
    rows: int
    features: list[Input]
    dropped: list[Dropped]
    validation: str = Field(description="How rows were held out, in words.")
    combiner: str = Field(description="How the members are combined, in words.")
    members: list[MemberScore]
    spread: Spread | None = None
    selection_bound: float | None = None
    bias_variance: list[BiasVariance] | None = None
    importance: list[Importance] = []
    sketch: Sketch | None = None
    latency: Latency | None = None
    cut_short: bool = Field(False, description="The clock changed the model: a rerun may differ.")
    seconds: float


class Progress(Part):
    """One step of a training, as it happens."""

    fraction: float
    message: str
    member: MemberScore | None = None
    metric: MetricName | None = Field(None, description="What the members' scores measure.")
