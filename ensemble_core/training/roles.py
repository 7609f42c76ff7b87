"""The roles that a spec gives to columns, and the task and metric that follow from the target."""

import numpy as np

from ensemble_core.arrays import Floats, Task
from ensemble_core.errors import InputError, Notice
from ensemble_core.features.target import Target
from ensemble_core.scoring.metrics import METRICS, as_outputs, default_metric
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.spec import Spec
from ensemble_core.tables import Table
from ensemble_core.tables.values.text import TRUTHS, to_text
from ensemble_core.validation.columns import complete

MOST_NUMERIC_CLASSES = 10
LARGEST_TARGET = 1e100


def with_own_names(spec: Spec, table: Table) -> Spec:
    """Spell each column as the table does, so that a padded target never becomes a feature."""

    def own(name: str | None) -> str | None:
        return name if name is None else table.profile(name).name

    keys = {key: own(getattr(spec.validation, key)) for key in ("time", "fold")}
    groups = tuple(map(own, spec.validation.groups))
    single = {key: own(getattr(spec, key)) for key in ("target", "weight", "truth")}
    lists = {key: tuple(map(own, getattr(spec, key))) for key in ("ignore", "categorical")}
    validation = spec.validation.model_copy(
        update=keys | {"group": groups[0] if len(groups) == 1 else groups or None}
    )
    return spec.model_copy(update={**single, **lists, "validation": validation})


def roles(spec: Spec) -> dict[str, str]:
    """Return the columns that are never features, each with the reason."""
    validation = spec.validation
    named = {
        "It holds the row weights.": spec.weight,
        "It holds the noise-free targets.": spec.truth,
        "It names the folds for validation.": validation.fold,
    }
    reasons = dict.fromkeys(spec.ignore, "It is listed in 'ignore'.")
    if not validation.time:
        reasons |= dict.fromkeys(validation.groups, "It names the groups for validation.")
    return reasons | {column: reason for reason, column in named.items() if column is not None}


def judge_task(table: Table, spec: Spec) -> tuple[Task, list[Notice]]:
    if spec.task is not None:
        return spec.task, []
    if spec.metric is not None:
        return "classification" if METRICS[spec.metric].for_classes else "regression", []
    is_class = spec.positive is not None or spec.target in spec.categorical
    if is_class or table.profile(spec.target).type not in ("number", "datetime"):
        return "classification", []
    values = table.numbers(spec.target)
    values = values[~np.isnan(values)]
    distinct = len(np.unique(values))
    if distinct > MOST_NUMERIC_CLASSES or (values != values.round()).any():
        return "regression", []
    message = (
        f"The target '{spec.target}' holds {distinct} whole numbers, which were taken as classes;"
        " set task to 'regression' if they are amounts."
    )
    return "classification", [Notice("task_guessed", message, spec.target)] * (distinct > 2)


def check_target(target: Target, y: Floats) -> None:
    if y.min() == y.max():
        raise InputError(
            f"The target '{target.name}' has one value in every row (one class), so there is"
            " nothing to learn."
        )
    if np.abs(y).max() > LARGEST_TARGET:
        raise InputError(f"The target '{target.name}' passes {LARGEST_TARGET:g}; rescale it.")


def make_scorer(spec: Spec, target: Target, y: Floats) -> Scorer:
    n_classes = len(target.classes or ())
    metric = spec.metric or default_metric(n_classes)
    if METRICS[metric].for_classes != bool(n_classes):
        task = "classification" if n_classes else "regression"
        raise InputError(f"The metric '{metric}' does not apply to {task}.")
    if spec.vote == "hard" and not n_classes:
        raise InputError("A hard vote needs classes, and this is a regression.")
    if spec.positive is not None and n_classes != 2:
        raise InputError(f"'positive' needs two classes, and '{target.name}' has {n_classes}.")
    if spec.positive is not None:
        positive = target.position(spec.positive)
    else:
        positive = _default_positive(target, y) if n_classes == 2 else 0
    return Scorer(metric, n_classes, positive, by_majority=spec.vote == "hard")


def _default_positive(target: Target, y: Floats) -> int:
    """Choose the class that says yes, or else the rarer one. Among 1 and 2, neither says yes."""
    words = [to_text(label).lower() for label in target.values]
    truths = [False if word == "-1" else TRUTHS.get(word) for word in words]
    if set(truths) == {True, False}:
        return truths.index(True)
    says_yes = [word in ("yes", "true") for word in words]
    return says_yes.index(True) if sum(says_yes) == 1 else int(y.mean() <= 0.5)


def read_truth(table: Table, column: str, target: Target, scorer: Scorer) -> Floats:
    """Read noise-free values, labels or probabilities, in the shape of predictions."""
    if not scorer.n_classes:
        return complete(table.numbers(column), column, "truth")[:, None]
    if scorer.n_classes == 2 and table.profile(column).type == "number":
        share = complete(table.numbers(column), column, "truth")
        if (share != share.round()).any() and share.min() >= 0 and share.max() <= 1:
            return np.where(np.arange(2) == scorer.positive, share[:, None], 1 - share[:, None])
    labels = Target.fit(table, column, classes=True)
    codes = complete(labels.encode_table(table), column, "truth").astype(np.int64)
    positions = np.array([target.position(label) for label in labels.classes or ()], np.float64)
    return as_outputs(positions[codes], scorer.n_classes)
