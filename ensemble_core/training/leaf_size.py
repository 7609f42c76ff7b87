"""Choosing `min_leaf` for a bag whose full trees would make a very large model."""

import numpy as np

from ensemble_core.learners.bagged import sample_fraction
from ensemble_core.learners.base import Learner, Sample
from ensemble_core.learners.fitting import fit_alone, share_of_time
from ensemble_core.learners.relative.learner import Relative
from ensemble_core.learners.relative.predictor import RelativePredictor
from ensemble_core.learners.trees.learner import Tree
from ensemble_core.learners.trees.predictor import DeepTrees
from ensemble_core.scoring.losses import SQUARED_ERROR
from ensemble_core.scoring.metrics import as_outputs
from ensemble_core.threads import parallel_map
from ensemble_core.training.run import Run
from ensemble_core.validation.sampling import Bootstrap, at_most, child_seeds

BAG_BYTES = 85e6
MOST_RISE = 0.01  # Larger leaves may raise the root of the squared error by this share.
# With fewer rows, two trees cannot show so small a rise.
FEWEST_ROWS, FEWEST_LEFT_OUT = 100_000, 10_000
MOST_CELLS = 2_000_000


def with_sized_leaves(run: Run, learner: Learner) -> Learner:
    """Set a tree's `min_leaf`, unless the user did. On series, the tree is inside a `Relative`."""
    tree = learner.base if isinstance(learner, Relative) else learner
    is_plain = run.data.loss == SQUARED_ERROR  # Another loss sets the size of the leaves itself.
    if is_plain and isinstance(tree, Tree) and tree.min_leaf is None:
        return _with_min_leaf(learner, _choose_min_leaf(run, learner))
    return learner


def _with_min_leaf(learner: Learner, min_leaf: int) -> Learner:
    if isinstance(learner, Relative) and learner.base:
        return learner.model_copy(update={"base": _with_min_leaf(learner.base, min_leaf)})
    return learner.model_copy(update={"min_leaf": min_leaf})


def _choose_min_leaf(run: Run, tree: Learner) -> int:
    """Double it until the bag is small enough, but stop before the bag's error rises.

    On noisy targets larger leaves only help. On exact ones they may not, and the bag stays large.
    """
    data, spec = run.data, run.spec
    if data.rows < FEWEST_ROWS or spec.samples:
        return 1
    fraction = sample_fraction(spec.sample_size, data.rows)
    bootstrap = Bootstrap(data.units, np.ones(data.rows), fraction)
    samples = [Sample(bootstrap.draw(seed), seed) for seed in child_seeds(spec.seed, 2)]
    left_out = np.flatnonzero(samples[0].counts + samples[1].counts == 0)
    if len(left_out) < FEWEST_LEFT_OUT:
        return 1
    rows = left_out[at_most(len(left_out), MOST_CELLS // data.outputs)]
    x, actual = data.x[rows], as_outputs(data.y[rows], data.n_classes)

    def trial(min_leaf: int) -> tuple[float, float]:
        """Estimate the bag's bytes and its squared error from two trees."""
        learner = _with_min_leaf(tree, min_leaf)
        pair = parallel_map(lambda s: fit_alone(learner, data, s).predictor, samples, run.threads)
        a, b = (each.predict(x) - actual for each in pair)
        # What two trees' errors share stays in the bag, and the rest averages out.
        errors = (a * b + (a - b) ** 2 / (2 * spec.n_members)).sum(1)
        trees = pair[0].base if isinstance(pair[0], RelativePredictor) else pair[0]
        assert isinstance(trees, DeepTrees)
        return spec.n_members * trees.words.nbytes, np.average(errors, weights=data.weight[rows])

    deadline = share_of_time(run.deadline, 0.25)
    chosen, (size, full_error) = 1, trial(1)
    while size > BAG_BYTES and not run.is_past(deadline):
        size, error = trial(2 * chosen)
        if error > (1 + MOST_RISE) ** 2 * full_error:
            break
        chosen *= 2
    return chosen
