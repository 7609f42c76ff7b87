"""Reasons, in plain words, to trust a model less than its score suggests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Label
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import TrainingSet, columns_of
from ensemble_core.phrases import quote_some
from ensemble_core.report import Importance
from ensemble_core.scoring.metrics import METRICS, Outcomes, as_outputs
from ensemble_core.scoring.results import Evaluation
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.structure.columns import bands, explained
from ensemble_core.structure.search import find_structure
from ensemble_core.training.planning.plan import Plan, settles_the_split, structure_columns
from ensemble_core.training.run import HeldOut
from ensemble_core.validation.sampling import at_most

MOST_ROWS, MOST_CELLS = 20_000, 5_000_000
RARE_ROWS = 10
# One column is suspect if it explains this share of the target's variance. Amounts often follow one
# honest column closely, as a diamond's price does its weight, so their cutoff is higher.
GIVES_CLASS_AWAY = 0.9
GIVES_VALUE_AWAY = 0.98
LEAST_SKILL, CLEAR_LOSS = 0.02, 0.05
# A ranking of events is clear once its AUC is this many standard errors above one half.
CLEAR_RANKING = 3.0


def model_warnings(
    plan: Plan,
    data: TrainingSet,
    held: HeldOut,
    scored: Evaluation,
    importance: Sequence[Importance],
) -> list[Notice]:
    return [
        *_leaks(plan, data, importance),
        *(() if _finds_rare_events(data, held, scored) else _weak(scored)),
        *_rare_classes(data, plan.target.classes or ()),
        *_never_predicted(plan.scorer, data, held, scored),
        *_overridden_structure(plan),
    ]


def _leaks(plan: Plan, data: TrainingSet, importance: Sequence[Importance]) -> Iterator[Notice]:
    columns = columns_of(data.features)
    rows = at_most(data.rows, min(MOST_ROWS, MOST_CELLS // data.outputs))
    y = data.y[rows]
    cutoff = GIVES_CLASS_AWAY if data.n_classes else GIVES_VALUE_AWAY
    aspects = [(as_outputs(y, data.n_classes), cutoff)]
    if not data.n_classes and np.count_nonzero(y) <= len(y) / 2:
        # A count of claims says little of their size, but gives away which rows have a cost.
        aspects.append((as_outputs(np.abs(np.sign(y)), 2), GIVES_CLASS_AWAY))
    # A series' time and key may explain nearly everything, and are known when it is predicted.
    suspects = set(plan.table.names) - {*plan.structure.time_columns, *plan.structure.keys}
    for column in (each.column for each in importance[:3] if each.column in suspects):
        for feature in columns[column]:
            levels = data.features[feature].levels + 1
            most = levels if levels > 1 else max(2, min(len(rows) // 4, 1000))
            codes = bands(data.x[rows, feature], most)
            if any(explained(targets, codes) > share for targets, share in aspects):
                message = (
                    f"'{column}' alone gives the target away. If it will not be known when you"
                    " predict, list it in 'ignore' and train again."
                )
                yield Notice("target_leak", message, column, [{"ignore": [column]}])
                break


def _finds_rare_events(data: TrainingSet, held: HeldOut, scored: Evaluation) -> bool:
    """Check that the model beats the constant at all, and clearly ranks the events higher.

    Noise makes up nearly all the error of rare claims, so even a true model gains little.
    """
    score, baseline = scored.score, scored.baseline
    if data.n_classes or score is None or baseline is None or scored.baseline_kind != "constant":
        return False
    happened = data.y[held.rows] != 0
    events, rows = np.count_nonzero(happened), len(happened)
    is_ahead = score > baseline if scored.higher_is_better else score < baseline
    if not is_ahead or not 0 < events <= rows / 2:
        return False
    sizes = np.abs(held.predictions)
    seen = Outcomes(happened.astype(np.float64), np.hstack([-sizes, sizes]), None, 1)
    area = METRICS["roc_auc"].prepare(seen)(np.ones(rows))
    return bool(area - 0.5 > CLEAR_RANKING * np.sqrt((rows + 1) / (12 * events * (rows - events))))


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
        kind = scored.baseline_kind.replace("_", " ")
        baseline = "a constant prediction" if kind == "constant" else f"repeating the {kind}"
        why = "no clear gain"
        if gain < -CLEAR_LOSS * room:
            why = "the model is worse"
        if ranks_well:
            why = "its probabilities are too sure, which a blend would mend"
        yield Notice(
            "no_better_than_baseline",
            f"The model scores {scored.score:.4g} on {scored.metric}, and {baseline} scores"
            f" {scored.baseline:.4g}: {why}.",
        )


def _rare_classes(data: TrainingSet, classes: Sequence[Label]) -> Iterator[Notice]:
    if not classes:
        return
    sizes = np.bincount(data.y.astype(np.int64), minlength=len(classes))
    if rare := [label for label, size in zip(classes, sizes, strict=True) if size < RARE_ROWS]:
        yield Notice(
            "rare_class",
            f"Fewer than {RARE_ROWS} rows belong to {quote_some(rare)}, too few to learn or to"
            " score reliably.",
        )


def _never_predicted(
    scorer: Scorer, data: TrainingSet, held: HeldOut, scored: Evaluation
) -> Iterator[Notice]:
    if scored.confusion is None or scored.per_class is None:
        return
    called = np.sum(scored.confusion, axis=0)
    if len(called) == 2:
        own = scored.per_class[scorer.positive]
        if called[scorer.positive] < 0.1 * own.rows and not scorer.costs:
            for_f1 = replace(scorer, metric="f1", by_majority=False)
            best = for_f1.decide(data.y[held.rows], held.predictions, data.weight[held.rows])
            hint = f" ({best.threshold:.2g} gives the best f1)" if best.threshold else ""
            yield Notice(
                "class_never_predicted",
                f"The model almost never predicts '{own.label}'. Rank rows by their probabilities,"
                f" lower 'threshold'{hint}, or train with the metric f1.",
                fixes=[{"metric": "f1"}],
            )
    elif never := [
        own.label
        for own, times in zip(scored.per_class, called, strict=True)
        if own.rows and not times
    ]:
        yield Notice(
            "class_never_predicted",
            f"The model never predicts {quote_some(never)}. The metric balanced_accuracy gives rare"
            " classes more say.",
            fixes=[{"metric": "balanced_accuracy"}],
        )


def _overridden_structure(plan: Plan) -> Iterator[Notice]:
    """The user's own split wins, but its score may not hold on the rows that the model meets."""
    spec, table = plan.spec, plan.table
    if not settles_the_split(spec) or spec.validation.time or spec.validation.fold:
        return
    found = find_structure(table, structure_columns(table, spec), plan.y, plan.scorer.n_classes)
    if found.time:
        yield Notice(
            "changes_over_time",
            f"'{found.time}' orders the rows in time. If the model will predict later rows, this"
            " score is too good: leave out 'validation', and they will be held out.",
            found.time,
        )
    elif found.keys and not spec.validation.group:
        yield Notice(
            "repeated_identifier",
            f"Rows repeat each '{found.keys[0]}'. If the model will meet new ones, this score is"
            " too good: leave out 'validation', and whole groups will be held out.",
            found.keys[0],
        )
