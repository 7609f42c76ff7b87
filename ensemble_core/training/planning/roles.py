"""The roles that a spec gives to columns, and the task and metric that follow from the target."""

from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Floats, Indices, Task
from ensemble_core.errors import InputError, Notice
from ensemble_core.features.encoders import NumberEncoder
from ensemble_core.features.schema import Schema
from ensemble_core.features.target import Target
from ensemble_core.scoring.metrics import METRICS, as_outputs, default_metric
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.spec import Spec
from ensemble_core.tables import Table
from ensemble_core.tables.values.text import TRUTHS, to_text
from ensemble_core.validation.columns import complete

MOST_NUMERIC_CLASSES = 10
LARGEST_TARGET = 1e100
# Counts thin out until the largest is at most this share of the rows.
THIN_TAIL = 0.1


def with_own_names(spec: Spec, table: Table) -> Spec:
    """Spell each column as the table does, so that a padded target never becomes a feature."""

    def own(name: str | None) -> str | None:
        return name if name is None else table.profile(name).name

    keys = {key: own(getattr(spec.validation, key)) for key in ("time", "fold")}
    groups = tuple(map(own, spec.validation.groups))
    single = {key: own(getattr(spec, key)) for key in ("target", "weight", "truth", "exposure")}
    listing = ("ignore", "unused_before", "categorical")
    lists = {key: tuple(map(own, getattr(spec, key))) for key in listing}
    validation = spec.validation.model_copy(
        update=keys | {"group": groups[0] if len(groups) == 1 else groups or None}
    )
    monotone = {own(name): way for name, way in (spec.monotone or {}).items()} or None
    changes = {**single, **lists, "validation": validation, "monotone": monotone}
    return spec.model_copy(update=changes)


def roles(spec: Spec) -> dict[str, str]:
    """Return the columns that are never features, each with the reason."""
    validation = spec.validation
    named = {
        "It holds the row weights.": spec.weight,
        "It holds the noise-free targets.": spec.truth,
        "It names the folds for validation.": validation.fold,
    }
    reasons = dict.fromkeys(spec.unused_before, "The previous version did not use it.")
    reasons |= dict.fromkeys(spec.ignore, "It is listed in 'ignore'.")
    if not validation.time:
        reasons |= dict.fromkeys(validation.groups, "It names the groups for validation.")
    return reasons | {column: reason for reason, column in named.items() if column is not None}


def shaping_columns(spec: Spec) -> dict[str, str]:
    """Return the columns whose effect the spec lays down, each with the field that does so."""
    exposure = {} if spec.exposure is None else {spec.exposure: "exposure"}
    return dict.fromkeys(spec.monotone or (), "monotone") | exposure


def check_shaping_columns(spec: Spec, table: Table) -> None:
    taken = roles(spec) | {spec.target: "It is the target."}
    taken |= dict.fromkeys(spec.validation.groups, "It names the groups for validation.")
    if spec.validation.time:
        taken[spec.validation.time] = "It orders the rows in time."
    if spec.exposure in (spec.monotone or ()):
        raise InputError(f"'{spec.exposure}' is the exposure, so leave it out of 'monotone'.")
    for name, field in shaping_columns(spec).items():
        kind = "category" if name in spec.categorical else table.profile(name).type
        if name in taken:
            raise InputError(f"'{field}' names '{name}', which has another role ({taken[name]})")
        if kind not in ("number", "boolean"):
            raise InputError(f"'{field}' needs a column of numbers, but '{name}' is a {kind}.")


def read_exposure(table: Table, column: str) -> Floats:
    exposure = complete(table.numbers(column), column, "exposure")
    if (exposure < 0).any():
        raise InputError(
            f"The exposure column '{column}' holds {exposure.min():g}, and may not be negative."
        )
    if not exposure.any():
        raise InputError(f"The exposure column '{column}' is zero in all rows.")
    return exposure


def with_exposure(schema: Schema, table: Table, column: str | None) -> Schema:
    """Keep an exposure that was constant in training, since later rows may have another."""
    inputs = {each.name: each for each in schema.inputs}
    if column is None or column in inputs:
        return schema
    inputs[column] = NumberEncoder.fit(table.profile(column))
    names = tuple(name for name in table.names if name in inputs)
    layouts = (each for each in (*schema.layouts, names) if column in each)
    return replace(
        schema,
        inputs=tuple(inputs[name] for name in names),
        dropped=tuple(each for each in schema.dropped if each.column != column),
        layouts=tuple(dict.fromkeys(layouts)),
    )


def judge_task(table: Table, spec: Spec) -> tuple[Task, list[Notice]]:
    if spec.task is not None:
        return spec.task, []
    if spec.exposure is not None or spec.quantile is not None:
        return "regression", []
    if spec.metric is not None:
        return "classification" if METRICS[spec.metric].for_classes else "regression", []
    is_class = spec.positive is not None or spec.target in spec.categorical
    if is_class or table.profile(spec.target).type not in ("number", "datetime"):
        return "classification", []
    values = table.numbers(spec.target)
    values = values[~np.isnan(values)]
    levels, sizes = np.unique(values, return_counts=True)
    distinct = len(levels)
    if distinct > MOST_NUMERIC_CLASSES or (values != values.round()).any():
        return "regression", []
    if _are_counts(levels, sizes):
        message = (
            f"The target '{spec.target}' holds small counts, which were taken as numbers;"
            " set task to 'classification' if they are classes."
        )
        notice = Notice("task_guessed", message, spec.target, [{"task": "classification"}])
        return "regression", [notice]
    message = (
        f"The target '{spec.target}' holds {distinct} whole numbers, which were taken as classes;"
        " set task to 'regression' if they are amounts."
    )
    notice = Notice("task_guessed", message, spec.target, [{"task": "regression"}])
    return "classification", [notice] * (distinct > 2)


def _are_counts(levels: Floats, sizes: Indices) -> bool:
    """Counts start at 0, peak early, and then thin out, apart from sampling noise."""
    if len(levels) < 3 or levels[0] != 0 or levels[1] != 1 or levels[2] != 2:
        return False
    peak = int(np.argmax(sizes >= sizes.max() - 3 * np.sqrt(sizes.max())))
    tail = sizes[peak:]
    falls = (np.diff(tail) <= 3 * np.sqrt(tail[1:])).all()
    is_thin = sizes[-1] <= max(THIN_TAIL * sizes.sum(), 1) and sizes[-1] <= sizes.max() / 4
    return bool(falls and is_thin and peak <= (len(levels) - 3) // 2)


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
    _check_fields_suit_the_task(spec, target, n_classes)
    metric = spec.metric or _default_metric(spec, y, n_classes)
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
    METRICS[metric].check(metric, target.name, y)
    quantile = (spec.quantile or 0.5) if METRICS[metric].takes_quantile else None
    costs = (spec.costs.false_positive, spec.costs.false_negative) if spec.costs else None
    return Scorer(metric, n_classes, positive, spec.vote == "hard", quantile, costs)


def _check_fields_suit_the_task(spec: Spec, target: Target, n_classes: int) -> None:
    task = f"has {n_classes} classes" if n_classes else "makes this a regression"
    for field, needs, suits in (
        ("quantile", "a regression", not n_classes),
        ("exposure", "a regression", not n_classes),
        ("costs", "two classes", n_classes == 2),
        ("monotone", "a regression or two classes", n_classes <= 2),
    ):
        if getattr(spec, field) and not suits:
            raise InputError(f"'{field}' needs {needs}, and '{target.name}' {task}.")


def _default_metric(spec: Spec, y: Floats, n_classes: int) -> str:
    if spec.quantile is not None:
        return "pinball"
    if spec.exposure is None:
        return default_metric(n_classes)
    # Amounts may be rounded too, but they jump from 0 to large values, where counts pass through 1.
    jumps = np.count_nonzero(y == 0) > 3 * np.count_nonzero(y == 1) and np.median(y[y != 0]) > 20
    return "tweedie_deviance" if jumps or (y != y.round()).any() else "poisson_deviance"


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
