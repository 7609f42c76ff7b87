"""How predictions compare with the truth, as the API and the report show it."""

from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.arrays import Label
from ensemble_core.errors import Notice
from ensemble_core.scoring.metrics import MetricName


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class ClassScore(Part):
    label: Label
    rows: int
    precision: float | None
    recall: float | None


class Residuals(Part):
    """A summary of the actual values minus the predicted ones."""

    mean: float
    deviation: float
    quantiles: dict[str, float]


class Curves(Part):
    """The points to draw, each as (x, y)."""

    # A point holds the false positive rate and the true positive rate.
    roc: list[tuple[float, float]] | None = None
    # A point holds the predicted probability and the observed share.
    calibration: list[tuple[float, float]] | None = None
    predicted_actual: list[tuple[float, float]] | None = None


class Cost(Part):
    """The mean cost of a row's decision: the model's, and that of always deciding one way."""

    per_row: float
    always_positive: float
    always_negative: float


class Evaluation(Part):
    """How predictions compare with the truth on some labelled rows."""

    metric: MetricName
    higher_is_better: bool
    score: float | None
    score_interval: tuple[float, float] | None = Field(description="95% interval for the score.")
    baseline: float | None = Field(description="What the prediction `baseline_kind` scores.")
    baseline_kind: str = Field(
        "constant", description="`constant` or, for series, a forecast such as `last_value`."
    )
    rows_scored: int
    metrics: dict[str, float | None] = Field(description="Every metric that suits the task.")
    cost: Cost | None = Field(None, description="Set for a model that was trained with `costs`.")
    confusion: list[list[int]] | None = Field(None, description="Actual by predicted class.")
    per_class: list[ClassScore] | None = None
    residuals: Residuals | None = None
    curves: Curves = Curves()
    warnings: list[Notice] = []


class Segment(Part):
    """The score on the rows that share one value of a column."""

    value: Label | None
    rows: int
    score: float | None = Field(description="Null where it is undefined, as AUC is for one class.")


class SegmentedEvaluation(Evaluation):
    segments: list[Segment] | None = Field(None, description="One for each value of `by`.")
