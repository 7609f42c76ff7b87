"""The learners that a spec names, and what each is called."""

from collections.abc import Iterable, Sequence

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.additive.learner import Additive
from ensemble_core.learners.bagged import Bagged
from ensemble_core.learners.base import Learner
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.column.learner import ColumnLearner
from ensemble_core.learners.kernel.learner import Kernel
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.learners.trees.learner import ExtraTrees
from ensemble_core.spec import Spec

DEFAULT_META = Ridge()
FEW_ROWS = 5000  # With more, boosting finds the same curves as an additive model.
# These head columns of the held-out predictions, beside the members' names.
RESERVED_NAMES = ("ensemble", "actual", "row")


def default_members(rows: int) -> Sequence[Learner]:
    """List the quickest first, so that under a time limit the slowest gets the time saved.

    The trees' leaves grow with the table, which bounds the size of the file.
    """
    return (
        Ridge(),
        *([Additive()] if rows < FEW_ROWS else []),
        ExtraTrees(min_leaf=1 + rows // 5000),
        Kernel(),
        Boosting(
            learning_rate=0.08 if rows < 100_000 else None,
            made_features=True,
            random_thresholds=rows < 100_000,
            min_leaf=5,
        ),
    )


def learners_of(spec: Spec, rows: int) -> Sequence[Learner]:
    """For `auto`, return only the user's extra members, since it chooses others as it goes."""
    if spec.method == "auto":
        return spec.members or ()
    if spec.method == "bagging":
        return (spec.learner,)
    if spec.monotone and not spec.members:
        smooth = Boosting(learning_rate=0.12, leaves=8, random_thresholds=True)
        return [*(each for each in default_members(rows) if each.monotone), smooth]
    return spec.members or default_members(rows)


def column_learners(spec: Spec, rows: int) -> list[ColumnLearner]:
    """Return the learners, bagged or not, that pass columns of predictions through."""
    bases = (each.base if isinstance(each, Bagged) else each for each in learners_of(spec, rows))
    return [each for each in bases if isinstance(each, ColumnLearner)]


def with_names(learners: Iterable[Learner]) -> list[Learner]:
    learners = list(learners)
    taken = set(RESERVED_NAMES)
    for name in (each.name for each in learners if each.name):
        if name in taken:
            raise InputError(f"The name '{name}' is taken; give each member a name of its own.")
        taken.add(name)
    named = []
    for learner in learners:
        name, number = learner.name or learner.learner, 1
        while not learner.name and name in taken:
            number += 1
            name = f"{learner.learner}_{number}"
        taken.add(name)
        named.append(learner.model_copy(update={"name": name}))
    return named


def orient_columns(spec: Spec, data: TrainingSet) -> Spec:
    """Decide which of two classes single columns of probabilities are for.

    They are taken, all together, to be for the class whose rows they rate higher. In any task,
    they fill each other's gaps.
    """
    lone = {each.columns[0] for each in column_learners(spec, data.rows) if len(each.columns) == 1}
    positions = [j for j, f in enumerate(data.features) if f.column in lone and f.is_number]
    if not positions:
        return spec
    position = 1
    if data.n_classes == 2:
        agreement = np.nansum((data.y - data.y.mean())[:, None] * (data.x[:, positions] - 0.5))
        position = int(agreement >= 0)

    def turned(learner: Learner) -> Learner:
        if isinstance(learner, Bagged):
            return learner.model_copy(update={"base": turned(learner.base)})
        if isinstance(learner, ColumnLearner):
            return learner.for_class(position, tuple(positions))
        return learner

    members = tuple(turned(member) for member in spec.members or ()) or None
    return spec.model_copy(update={"learner": turned(spec.learner), "members": members})
