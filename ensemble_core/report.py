"""The report of a trained model. Every score here comes from held-out rows."""

from typing import Literal

from pydantic import Field

from ensemble_core.arrays import Label, Task
from ensemble_core.scoring.metrics import MetricName
from ensemble_core.scoring.results import Evaluation, Part

Method = Literal["auto", "bagging", "select", "blend", "stack"]
CaseName = Literal["known", "new"]


class InputColumn(Part):
    name: str
    type: str
    example: Label | None = Field(None, description="A typical value, as a request would give it.")
    values: list[Label] | None = Field(None, description="The commonest values of a category.")


class DroppedColumn(Part):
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
    """The time for one row and the score, with and without `max_latency_ms`."""

    budget_ms: float
    one_row_ms: float
    unlimited_one_row_ms: float
    unlimited_score: float | None


class TableStructure(Part):
    """The columns that order and group the rows, as the user set them or as they were found."""

    time: str | None = None
    time_parts: list[str] = Field(
        default_factory=list, description="If `time` holds years, the columns that finish the date."
    )
    series: list[str] = Field(default_factory=list, description="The columns that name a series.")
    group: list[str] = Field(default_factory=list, description="The columns that name a group.")
    step: str | None = Field(None, description="The length of one step, such as `1 week`.")
    horizon: int | None = Field(None, description="How many steps ahead the backtests look.")
    last_time: str | float | None = Field(None, description="The time of the latest row.")


class CaseScore(Part):
    """The score for known, or for new, series, groups or rows."""

    case: CaseName
    score: float | None
    score_interval: tuple[float, float] | None
    rows_scored: int


class DistanceScore(Part):
    """The score for the rows from `first` to `last` steps ahead."""

    first: int
    last: int
    score: float | None
    rows_scored: int


class Backtest(Part):
    """One backtest. Values are means over its rows: the target, or the positive class's share."""

    origin: str | float = Field(description="The last time that it trained on.")
    times: list[str | float]
    actual: list[float]
    predicted: list[float]


class Report(Evaluation):
    method: Method
    task: Task
    target: str
    classes: list[Label] | None
    positive: Label | None
    threshold: float | None
    quantile: float | None = None
    exposure: str | None = None
    monotone: dict[str, str] | None = None
    rows: int
    features: list[InputColumn]
    dropped: list[DroppedColumn]
    validation: str = Field(description="How rows were held out, in words.")
    structure: TableStructure = TableStructure()
    cases: list[CaseScore] | None = Field(None, description="The first case gives `score`.")
    by_distance: list[DistanceScore] | None = None
    backtests: list[Backtest] | None = None
    combiner: str = Field(description="How the members are combined, in words.")
    members: list[MemberScore]
    spread: Spread | None = None
    selection_bound: float | None = None
    bias_variance: list[BiasVariance] | None = None
    importance: list[Importance] = Field(default_factory=list)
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
