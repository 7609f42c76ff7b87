"""Reasons, in plain words, to trust a model less than its score suggests."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Floats, Indices, Label
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import TrainingSet, columns_of
from ensemble_core.report import Importance
from ensemble_core.scoring.metrics import METRICS, as_outputs
from ensemble_core.scoring.results import Evaluation
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.training.plan import Plan
from ensemble_core.training.run import HeldOut
from ensemble_core.validation.sampling import at_most

MOST_ROWS = 20_000
RARE_ROWS = 10
# The share of the target's variance that one column must explain to be suspect. Amounts often
# follow one honest column closely, as a diamond's price does its weight, so their cutoff is higher.
GIVES_CLASS_AWAY = 0.9
GIVES_VALUE_AWAY = 0.98
LEAST_SKILL = 0.02
NAMES_A_GROUP = re.compile(
    r"(?i:(^|[\W_])(id|key|customer|client|user|patient|subject|account|device|household)$)"
    r"|[a-z]I[dD]$|(?i:(customer|client|user|patient|subject|account)[\W_]?(id|no|number))"
)


def model_warnings(
    plan: Plan,
    data: TrainingSet,
    held: HeldOut,
    scored: Evaluation,
    importance: Sequence[Importance],
) -> list[Notice]:
    return [
        *_leaks(data, importance),
        *_weak(scored),
        *_rare_classes(data, plan.target.classes or ()),
        *_never_predicted(plan.scorer, data, held, scored),
        *_hidden_groups(plan, data),
        *_drift(plan, data),
    ]


def _bands(values: Floats, most: int) -> Indices:
    """Number the distinct values or, if there are more than `most`, their quantile bands."""
    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(sizes) <= most:
        return codes
    bands: Indices = ((sizes.cumsum() - sizes) * most // len(values))[codes]
    return bands


def _explained(data: TrainingSet, rows: Indices, bands: Indices) -> float:
    """Return the share of the target's variance that lies between the bands, beyond chance."""
    targets = as_outputs(data.y[rows], data.n_classes)
    targets = targets - targets.mean(0)
    sizes = np.bincount(bands)
    total, free = (targets**2).sum(), len(rows) - np.count_nonzero(sizes)
    if not total or free < 10:
        return 0.0
    between = sum(
        (np.bincount(bands, each) ** 2 / np.maximum(sizes, 1)).sum() for each in targets.T
    )
    return float(1 - (total - between) / free / (total / (len(rows) - 1)))


def _leaks(data: TrainingSet, importance: Sequence[Importance]) -> Iterator[Notice]:
    columns, rows = columns_of(data.features), at_most(data.rows, MOST_ROWS)
    cutoff = GIVES_CLASS_AWAY if data.n_classes else GIVES_VALUE_AWAY
    for column in (each.column for each in importance[:3]):
        for feature in columns[column]:
            bands = data.features[feature].levels + 1
            most = bands if bands > 1 else max(2, min(len(rows) // 4, 1000))
            if _explained(data, rows, _bands(data.x[rows, feature], most)) > cutoff:
                message = (
                    f"'{column}' alone gives the target away. If it will not be known when you"
                    " predict, list it in 'ignore' and train again."
                )
                yield Notice("target_leak", message, column)
                break


def _weak(scored: Evaluation) -> Iterator[Notice]:
    if scored.score is None or scored.baseline is None:
        yield Notice("not_scored", "Too few rows were held out to score this model.")
        return
    ends = scored.score_interval or (scored.score, scored.score)
    if scored.higher_is_better:
        gain, room = scored.score - scored.baseline, 1 - scored.baseline
    else:
        gain, room = scored.baseline - scored.score, scored.baseline
    # Where rows differ in size, model and baseline rise and fall together, so a wide interval
    # casts doubt only on a small gain.
    if gain < LEAST_SKILL * room or (gain < 0.25 * room and ends[0] <= scored.baseline <= ends[1]):
        ranks_well = (scored.metrics.get("roc_auc") or 0) > 0.7 and METRICS[
            scored.metric
        ].blend_loss == "log"
        why = (
            "its probabilities are too sure, which a blend would mend"
            if ranks_well
            else "no clear gain"
        )
        yield Notice(
            "no_better_than_baseline",
            f"The model scores {scored.score:.4g} on {scored.metric}, and a constant prediction"
            f" scores {scored.baseline:.4g}: {why}.",
        )


def _listed(labels: Sequence[Label]) -> str:
    more = f" and {len(labels) - 5} more" if len(labels) > 5 else ""
    return ", ".join(f"'{label}'" for label in labels[:5]) + more


def _rare_classes(data: TrainingSet, classes: Sequence[Label]) -> Iterator[Notice]:
    if not classes:
        return
    sizes = np.bincount(data.y.astype(np.int64), minlength=len(classes))
    if rare := [label for label, size in zip(classes, sizes, strict=True) if size < RARE_ROWS]:
        yield Notice(
            "rare_class",
            f"Fewer than {RARE_ROWS} rows belong to {_listed(rare)}, too few to learn or to score"
            " reliably.",
        )


def _never_predicted(
    scorer: Scorer, data: TrainingSet, held: HeldOut, scored: Evaluation
) -> Iterator[Notice]:
    if scored.confusion is None or scored.per_class is None:
        return
    called = np.sum(scored.confusion, axis=0)
    if len(called) == 2:
        own = scored.per_class[scorer.positive]
        if called[scorer.positive] < 0.1 * own.rows:
            for_f1 = replace(scorer, metric="f1", by_majority=False)
            best = for_f1.decide(data.y[held.rows], held.predictions, data.weight[held.rows])
            hint = f" ({best.threshold:.2g} gives the best f1)" if best.threshold else ""
            yield Notice(
                "class_never_predicted",
                f"The model almost never predicts '{own.label}'. Rank rows by their probabilities,"
                f" lower 'threshold'{hint}, or train with the metric f1.",
            )
    elif never := [
        own.label
        for own, times in zip(scored.per_class, called, strict=True)
        if own.rows and not times
    ]:
        yield Notice(
            "class_never_predicted",
            f"The model never predicts {_listed(never)}. The metric balanced_accuracy gives rare"
            " classes more say.",
        )


def _hidden_groups(plan: Plan, data: TrainingSet) -> Iterator[Notice]:
    validation = plan.spec.validation
    if validation.group or validation.fold:
        return
    levels = {feature.column: feature.levels for feature in data.features}
    for name in plan.table.names:
        is_named = NAMES_A_GROUP.search(name) is not None
        if name == plan.spec.target or not (is_named or levels.get(name, 0) > data.rows / 25):
            continue
        codes = plan.table.codes(name)
        rows = np.flatnonzero(codes >= 0)
        sizes = np.bincount(codes[rows])
        if len(sizes) < 20 or sizes[sizes > 1].sum() < 0.3 * data.rows:
            continue
        if is_named or _explained(data, rows, codes[rows]) > 0.3:
            yield Notice(
                "repeated_identifier",
                f"Rows repeat each '{name}'. If the model will meet new ones, this score is too"
                f" good: train with validation.group set to '{name}'.",
                name,
            )


def _drift(plan: Plan, data: TrainingSet) -> Iterator[Notice]:
    if plan.spec.validation.time or plan.spec.validation.fold:
        return
    rows = at_most(data.rows, MOST_ROWS)
    for name in plan.table.names:
        if name == plan.spec.target or plan.table.profile(name).type != "datetime":
            continue
        periods = _bands(plan.table.numbers(name)[rows], 12)
        if _explained(data, rows, periods) > 0.01 + 15 / len(rows):
            yield Notice(
                "changes_over_time",
                f"The target changes with '{name}'. If the model will predict later rows, this"
                f" score is too good: train with validation.time set to '{name}'.",
                name,
            )
