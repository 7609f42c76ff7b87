"""The description of a training, which requests, estimators and saved models all use."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ensemble_core.arrays import Label, Task
from ensemble_core.combiners.blends import Weights
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.registry import MAX_MEMBERS, AnyLearner, SampleSize, Tree
from ensemble_core.refusals import Checked
from ensemble_core.report import Method
from ensemble_core.scoring.metrics import METRICS, MetricName
from ensemble_core.validation.splits import Kind

Vote = Literal["soft", "hard"]
RowNumbers = Annotated[tuple[Annotated[int, Field(ge=0, lt=2**31)], ...], Field(min_length=1)]

HORIZON_PATTERN = r"^([1-9][0-9]{0,8}) ?(second|minute|hour|day|week|month|quarter|year)s?$"
Horizon = Annotated[int, Field(ge=1, le=10**9)] | Annotated[str, Field(pattern=HORIZON_PATTERN)]

AUTO_SECONDS = 60.0
# A tree cannot promise `monotone`, so such a job bags this by default.
MONOTONE_BASE = Boosting(rounds=30, learning_rate=0.15, leaves=15)
# 0.1.0 stored this default with the jobs and models of every method.
_FIRST_DEFAULT_LEARNER = {
    "learner": "tree",
    "name": None,
    "seed": None,
    "features": None,
    "max_depth": None,
    "min_leaf": 1,
    "max_features": 1.0,
}
OWN_FIELDS: dict[Method, set[str]] = {
    "auto": {"max_latency_ms", "members"},
    "bagging": {"learner", "n_members", "sample_size", "samples", "vote"},
    "select": {"members", "refit"},
    "blend": {"members", "weights", "vote", "refit"},
    "stack": {"members", "meta", "refit"},
}


class Validation(Checked):
    """Which rows are held out to score the members and to choose among them."""

    kind: Kind | None = Field(
        None, description="Default: what suits the table's structure. Setting it ends that search."
    )
    folds: int | None = Field(None, ge=2, le=1000, description="Default: 5, or 6 backtests.")
    fraction: float | None = Field(None, gt=0, lt=1, description="Of a holdout. Default: 0.2.")
    group: str | Annotated[tuple[str, ...], Field(min_length=1, max_length=10)] | None = Field(
        None, description="Columns whose groups are never split. With `time`, they name a series."
    )
    time: str | None = Field(None, description="A column that orders the rows in time.")
    fold: str | None = Field(None, description="A column of your own folds.")

    @property
    def groups(self) -> tuple[str, ...]:
        return (self.group,) if isinstance(self.group, str) else self.group or ()

    @model_validator(mode="after")
    def _is_one_scheme(self) -> Self:
        if self.kind == "time" and not self.time:
            raise ValueError("kind 'time' needs 'time', the column that orders the rows")
        if self.time and self.kind not in (None, "time", "holdout"):
            raise ValueError(f"kind '{self.kind}' would train on the future; use kind 'time'")
        if self.fold and (self.time or self.folds or self.kind not in (None, "kfold")):
            raise ValueError("'fold' settles the split, so leave out 'kind', 'folds' and 'time'")
        if self.fraction and (self.folds or self.fold or self.kind not in (None, "holdout")):
            raise ValueError("'fraction' applies to kind 'holdout' only")
        if self.folds and self.kind in ("holdout", "loo"):
            raise ValueError(f"'folds' does not apply to kind '{self.kind}'")
        return self


class Costs(Checked):
    """What each kind of wrong decision costs. Only their ratio moves the threshold."""

    false_positive: float = Field(gt=0, le=1e100)
    false_negative: float = Field(gt=0, le=1e100)


class Spec(Checked):
    target: str = Field(description="The column to predict.")
    task: Task | None = Field(None, description="Default: judged from the target.")
    positive: Label | None = Field(
        None, description="The class of interest. Default: yes, true or 1, or else the rarer."
    )
    method: Method = "auto"
    metric: MetricName | None = Field(None, description="Default: roc_auc, log_loss or rmse.")
    quantile: float | None = Field(
        None, gt=0, lt=1, description="Predicts this quantile, and sets the metric to pinball."
    )
    exposure: str | None = Field(
        None, description="A column to which the prediction is exactly proportional."
    )
    monotone: dict[str, Literal["increasing", "decreasing"]] | None = Field(
        None, description="Numeric columns that may move the prediction in only one direction."
    )
    costs: Costs | None = Field(None, description="Sets the decision threshold of two classes.")
    ignore: tuple[str, ...] = Field((), description="Columns to leave out.")
    unused_before: tuple[str, ...] = Field(
        (), description="Columns to leave out as the previous version did. Retraining sets it."
    )
    categorical: tuple[str, ...] = Field((), description="Numeric columns that are categories.")
    weight: str | None = Field(None, description="A column of row weights.")
    validation: Validation = Validation()
    horizon: Horizon | None = Field(
        None, description="How far ahead you predict, in steps or as text such as `8 weeks`."
    )
    time_limit: float | None = Field(
        None, ge=1, le=604_800, description="Seconds for the whole job. `auto` defaults to 60."
    )
    seed: int = Field(0, ge=0, lt=2**32)
    bias_variance: bool = Field(False, description="Adds the decomposition to the report.")
    truth: str | None = Field(None, description="A column of noise-free targets.")

    max_latency_ms: float | None = Field(None, gt=0, description="auto: a budget for one row.")
    learner: AnyLearner = Field(Tree(), description="bagging: what to bag.")
    n_members: int = Field(100, ge=1, le=MAX_MEMBERS, description="bagging: how many samples.")
    sample_size: SampleSize | None = Field(None, description="bagging: a fraction or a count.")
    samples: tuple[RowNumbers, ...] | None = Field(
        None, min_length=1, max_length=MAX_MEMBERS, description="bagging: row numbers, from 0."
    )
    vote: Vote = Field("soft", description="bagging, blend: average probabilities or votes.")
    members: tuple[AnyLearner, ...] | None = Field(
        None, min_length=1, max_length=MAX_MEMBERS, description="Learners. `auto` adds its own."
    )
    weights: Weights = Field("convex", description="blend: how weights are chosen.")
    meta: Literal["gate"] | AnyLearner | None = Field(
        None, description="stack: the second layer. Default: a regularised linear model."
    )
    refit: bool = Field(True, description="select, blend, stack: train again on all rows.")

    @property
    def seconds_allowed(self) -> float | None:
        return self.time_limit or (AUTO_SECONDS if self.method == "auto" else None)

    @model_validator(mode="before")
    @classmethod
    def _bags_a_monotone_learner(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("method") == "bagging" and given.get("monotone"):
            return {"learner": MONOTONE_BASE} | given
        return given

    @model_validator(mode="before")
    @classmethod
    def _opens_stored_specs(cls, given: Any) -> Any:
        is_unused = isinstance(given, dict) and given.get("method") != "bagging"
        if is_unused and given.get("learner") == _FIRST_DEFAULT_LEARNER:
            return {name: value for name, value in given.items() if name != "learner"}
        return given

    @model_validator(mode="after")
    def _asks_for_one_thing(self) -> Self:
        metric = METRICS[self.metric] if self.metric else None
        if metric and self.quantile is not None and not metric.takes_quantile:
            raise ValueError(f"'quantile' needs the metric pinball, not {self.metric}")
        if metric and self.exposure is not None and metric.takes_logs:
            raise ValueError(
                f"{self.metric} cannot be trained with 'exposure'; choose a deviance or mae"
            )
        if self.monotone and (self.meta == "gate" or self.weights == "unconstrained"):
            way = "a gate" if self.meta == "gate" else "unconstrained weights"
            raise ValueError(f"{way} cannot promise 'monotone'")
        return self

    @model_validator(mode="after")
    def _fields_suit_the_method(self) -> Self:
        for name in sorted(set().union(*OWN_FIELDS.values()) - OWN_FIELDS[self.method]):
            if getattr(self, name) != Spec.model_fields[name].default:
                owners = " or ".join(f"'{m}'" for m, own in OWN_FIELDS.items() if name in own)
                raise ValueError(f"'{name}' needs method {owners}, not '{self.method}'")
        if self.samples and self.sample_size:
            raise ValueError("give 'samples' or 'sample_size', not both")
        return self
