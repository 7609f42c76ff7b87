"""Checking a spec against a table, so that every mistake is found before any fit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.combiners.layers import stack_outline
from ensemble_core.errors import InputError, Notice
from ensemble_core.features.schema import Schema
from ensemble_core.features.target import Target
from ensemble_core.features.training_set import Outline
from ensemble_core.learners.bagged import sample_fraction
from ensemble_core.learners.base import Learner
from ensemble_core.phrases import quote_some
from ensemble_core.report import DroppedColumn
from ensemble_core.scoring.losses import SQUARED_ERROR
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.spec import Kind, Spec
from ensemble_core.structure.search import Structure, dated, find_structure
from ensemble_core.structure.series import FEWEST_TIMES
from ensemble_core.tables import Table
from ensemble_core.training.default_members import learners_of, with_names
from ensemble_core.training.planning import roles
from ensemble_core.training.planning.goal import Goal, make_goal
from ensemble_core.training.planning.timeline import Timeline, make_timeline
from ensemble_core.validation.columns import read_folds, read_groups, read_weights
from ensemble_core.validation.splits import Splitter

MOST_LOO_FITS = 5000
MOST_FOLDS = 1000
MOST_HELD_OUT_CELLS = 10**9
# Below this share of rows left out of each sample, an out-of-bag score rests on too few members.
LEAST_OUT_OF_BAG = 0.05


@dataclass(frozen=True)
class Plan:
    spec: Spec
    table: Table  # It holds only the rows that train.
    row_numbers: Indices  # These are their positions in the whole table.
    schema: Schema
    target: Target
    goal: Goal
    truth: Floats | None
    structure: Structure
    timeline: Timeline | None
    splitter: Splitter  # Its units are the groups, if there are any.
    dropped: list[DroppedColumn]
    notices: list[Notice]

    @property
    def y(self) -> Floats:
        return self.goal.y

    @property
    def scorer(self) -> Scorer:
        return self.goal.scorer

    @property
    def outline(self) -> Outline:
        return self.goal.outline


def make_plan(whole: Table, spec: Spec, searches: bool = True) -> Plan:
    """Without `searches`, no structure is looked for, which is quicker on a large table."""
    spec = roles.with_own_names(spec, whole)
    reserved = roles.roles(spec)
    if spec.target in reserved:
        raise InputError(
            f"'{spec.target}' is the target, so it can have no other role, nor be ignored."
        )
    roles.check_shaping_columns(spec, whole)
    task, notices = roles.judge_task(whole, spec)
    target = Target.fit(whole, spec.target, classes=task == "classification")
    y = target.encode_table(whole)
    kept = np.flatnonzero(~np.isnan(y))
    if unlabelled := whole.rows - len(kept):
        message = f"{unlabelled:,} rows have no '{spec.target}' and were left out."
        notices.append(Notice("rows_without_target", message, spec.target))
    table = whole.take(kept) if unlabelled else whole
    weight = read_weights(table, spec.weight)
    if not weight.all():
        kept, weight = kept[weight > 0], weight[weight > 0]
        table = whole.take(kept)
    exposure = None if spec.exposure is None else roles.read_exposure(table, spec.exposure)
    if exposure is not None and (unexposed := np.count_nonzero(exposure == 0)):
        message = f"{unexposed:,} rows have a '{spec.exposure}' of 0 and were left out."
        notices.append(Notice("rows_without_exposure", message, spec.exposure))
        kept, weight, exposure = kept[exposure > 0], weight[exposure > 0], exposure[exposure > 0]
        table = whole.take(kept)
    y = y[kept]
    roles.check_target(target, y)
    scorer = roles.make_scorer(spec, target, y)
    rates = y if exposure is None else y / exposure
    structure = _structure(table, spec, rates, scorer.n_classes, searches)
    groups = read_groups(table, structure.keys)
    key = groups if structure.keys else np.zeros_like(groups)
    timeline = make_timeline(table, spec, structure, key, rates)
    schema, dropped = _choose_columns(table, spec, reserved, structure)
    plan = Plan(
        spec=spec,
        table=table,
        row_numbers=kept,
        schema=schema,
        target=target,
        goal=make_goal(spec, schema, scorer, y, weight / weight.mean(), exposure),
        truth=None if spec.truth is None else roles.read_truth(table, spec.truth, target, scorer),
        structure=structure,
        timeline=timeline,
        splitter=_make_splitter(table, spec, y if scorer.n_classes else None, groups, timeline),
        dropped=dropped,
        notices=notices,
    )
    _check_learners(plan)
    _check_validation(plan)
    _check_samples(plan, whole.rows)
    return plan


def _structure(table: Table, spec: Spec, y: Floats, n_classes: int, searches: bool) -> Structure:
    """What the user sets always wins. A named time column still leaves its series to be found."""
    given, names = spec.validation, structure_columns(table, spec)
    if given.group:
        count = read_groups(table, given.groups).max() + 1
        is_series = given.time is not None and table.rows >= FEWEST_TIMES * count
        others = [name for name in names if name not in given.groups]
        return replace(dated(table, others, given.time), keys=given.groups, is_series=is_series)
    if not searches or (settles_the_split(spec) and not given.time):
        return dated(table, names, given.time)
    return find_structure(table, names, y, n_classes, given.time)


def settles_the_split(spec: Spec) -> bool:
    given = spec.validation
    return bool(given.kind or given.fold or given.fraction or given.group or spec.samples)


def structure_columns(table: Table, spec: Spec) -> list[str]:
    """Ignored columns are searched too, since rows still share their customers and their dates."""
    apart = {spec.target, spec.weight, spec.truth, *roles.shaping_columns(spec)}
    return [name for name in table.names if name not in apart]


def _choose_columns(
    table: Table, spec: Spec, reserved: dict[str, str], structure: Structure
) -> tuple[Schema, list[DroppedColumn]]:
    reasons = dict(reserved)
    columns = [name for name in table.names if name != spec.target]
    reads = [learner.reads for learner in learners_of(spec, table.rows)]
    named = {name: table.profile(name) for each in reads for name in each or ()}
    if spec.method != "auto" and None not in reads and spec.meta != "gate":
        unused = (name for name in columns if name not in named and name != spec.exposure)
        reasons = dict.fromkeys(unused, "No member uses it.") | reasons
    offered = [name for name in columns if name not in reasons]
    # A numbered customer is a category, unless a learner asks for its column as it is.
    numbered = [k for k in structure.keys if k not in named and table.profile(k).type != "datetime"]
    wanted = {*named, *roles.shaping_columns(spec), *filter(None, [structure.time])}
    schema = Schema.fit(table, offered, (*spec.categorical, *numbered), spec.target, wanted)
    schema = roles.with_exposure(schema, table, spec.exposure)
    reasons |= {each.column: each.reason for each in schema.dropped}
    for name, column in named.items():
        if name != column.name:
            raise InputError(f"A learner asks for '{name}', which is spelled '{column.name}'.")
        if name == spec.target or name in reasons:
            why = reasons.get(name, "It is the target.")
            raise InputError(f"A learner asks for '{name}', which is not a feature ({why})")
    if not schema.features:
        why = " ".join(f"'{name}': {reason}" for name, reason in list(reasons.items())[:5])
        raise InputError(f"No column is left to learn from ({why or 'there is only the target'}).")
    return schema, [
        DroppedColumn(column=name, reason=reasons[name]) for name in columns if name in reasons
    ]


def _default_kind(spec: Spec, rows: int, is_dated: bool) -> Kind:
    validation = spec.validation
    if validation.fraction:
        return "holdout"
    if is_dated:
        return "time"
    if spec.method != "bagging" or validation.fold or validation.folds:
        return "kfold"
    left_out = math.exp(-sample_fraction(spec.sample_size, rows))
    return "bootstrap" if left_out >= LEAST_OUT_OF_BAG else "kfold"


def _make_splitter(
    table: Table, spec: Spec, strata: Floats | None, groups: Indices, timeline: Timeline | None
) -> Splitter:
    validation = spec.validation
    kind = validation.kind or _default_kind(spec, table.rows, timeline is not None)
    return Splitter(
        kind=kind,
        folds=validation.folds or (10 if kind == "bootstrap" else 5),
        fraction=validation.fraction or 0.2,
        seed=spec.seed,
        units=groups,
        strata=strata,
        time=timeline.steps if timeline else None,
        own_folds=read_folds(table, validation.fold) if validation.fold else None,
        origins=timeline.origins if timeline and kind == "time" else (),
        horizon=timeline.horizon if timeline else 0,
    )


def _check_learners(plan: Plan) -> None:
    spec, outline = plan.spec, plan.outline
    learners = learners_of(spec, len(plan.y))
    for learner in with_names(learners):
        learner.validate_for(outline)
    if isinstance(spec.meta, Learner):
        if spec.meta.reads is not None:
            raise InputError("'meta' learns from the members' predictions, and takes no columns.")
        spec.meta.validate_for(stack_outline(len(learners), outline))
    is_bag = spec.method == "bagging"
    sample_fraction(spec.sample_size, outline.rows)
    members = (
        (0 if plan.splitter.kind == "bootstrap" else spec.n_members) if is_bag else len(learners)
    )
    if members * outline.rows * outline.outputs > MOST_HELD_OUT_CELLS:
        raise InputError(
            f"{members:,} members would hold more than {MOST_HELD_OUT_CELLS:,} held-out"
            " predictions; use fewer members."
        )


def _check_validation(plan: Plan) -> None:
    validation, splitter = plan.spec.validation, plan.splitter
    groups = () if plan.timeline else validation.groups
    if not groups:
        splitter = replace(splitter, units=np.arange(splitter.rows))
    units = np.count_nonzero(np.bincount(splitter.units))
    noun = f"groups in {quote_some(groups)}" if groups else "rows"
    if units < 2 or (splitter.kind != "bootstrap" and (validation.folds or 0) > units):
        raise InputError(f"There are {units:,} {noun}, too few for {validation.folds or 2} folds.")
    if splitter.own_folds is not None and len(np.unique(splitter.own_folds)) > MOST_FOLDS:
        raise InputError(f"'{validation.fold}' names more than {MOST_FOLDS:,} folds.")
    if (column := validation.time or validation.fold) and not splitter.splits():
        apart = f" that share no group of {quote_some(groups)}" if groups else ""
        raise InputError(f"'{column}' does not divide the rows into two parts{apart}.")
    if splitter.kind != "loo":
        return
    if plan.scorer.definition.ranks_rows:
        raise InputError(
            f"Leave-one-out cannot be scored by {plan.scorer.metric}, which ranks rows across"
            " fits; choose another metric, such as log_loss, or kind 'kfold'."
        )
    if units > MOST_LOO_FITS and not _has_closed_form(plan):
        raise InputError(
            f"Leave-one-out would need {units:,} fits and the limit is {MOST_LOO_FITS:,}; use kind"
            " 'kfold', or only least squares and ridge, which need one."
        )


def _has_closed_form(plan: Plan) -> bool:
    spec = plan.spec
    learners = learners_of(spec, len(plan.y))
    are_solved = all(each.has_closed_form for each in learners)
    is_simple = spec.refit and not spec.validation.group and not plan.scorer.n_classes
    is_simple &= plan.outline.loss == SQUARED_ERROR and not plan.outline.is_monotone
    return are_solved and is_simple and spec.method not in ("auto", "bagging")


def _check_samples(plan: Plan, rows: int) -> None:
    if not plan.spec.samples:
        return
    if plan.splitter.kind != "bootstrap":
        raise InputError("'samples' are scored out-of-bag, so they take no other validation kind.")
    for position, sample in enumerate(plan.spec.samples):
        if max(sample) >= rows:
            raise InputError(f"'samples' names row {max(sample):,}, and the last is {rows - 1:,}.")
        if not np.isin(sample, plan.row_numbers).any():
            raise InputError(f"Sample {position} of 'samples' has no row with a target.")
