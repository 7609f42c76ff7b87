"""One decision tree, and two kinds of forest."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.trees.grower import TreeGrower
from ensemble_core.learners.trees.predictor import DeepTrees
from ensemble_core.learners.trees.state_jit import Rules
from ensemble_core.threads import parallel_map
from ensemble_core.validation.sampling import Bootstrap, child_seeds

FeatureCount = (
    Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
    | Annotated[float, Field(gt=0, le=1)]
    | Literal["sqrt"]
)
_FEATURES = "Features tried at each split: a count, a fraction (1.0 is all) or `sqrt`."
_ROWS_PER_MIN_LEAF = 50_000  # This keeps a forest's default size within tens of megabytes.


class _TreeLearner(Learner):
    random_cuts: ClassVar[bool] = False

    max_depth: int | None = Field(
        None, ge=1, le=1000, description="The most splits on the way to a leaf. Default: no limit."
    )

    def _rules(self, data: TrainingSet, min_leaf: int, max_features: FeatureCount) -> Rules:
        usable = data.shared(("usable", self.features), lambda: self.usable(data.features))
        if max_features == "sqrt":
            max_features = math.isqrt(len(usable))
        elif isinstance(max_features, float):
            max_features = int(max_features * len(usable))
        tried = min(max(max_features, 1), len(usable))
        return Rules(
            max_depth=self.max_depth or data.rows,
            min_leaf=min_leaf,
            max_features=tried,
            random_cuts=self.random_cuts,
            n_usable=len(usable),
            usable=usable,
            all_columns=tried == len(data.features),
        )


class Tree(_TreeLearner):
    """A decision tree. Fully grown it fits noise too, which makes it the best learner to bag."""

    learner: Literal["tree"] = "tree"
    min_leaf: int | None = Field(
        None,
        ge=1,
        le=10**9,
        description="The fewest distinct rows in a leaf. Default: 1, or more in a very large bag.",
    )
    max_features: FeatureCount = Field(1.0, description=_FEATURES)

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        rules = self._rules(data, self.min_leaf or 1, self.max_features)
        return Fit(TreeGrower.of(data).grow(rules, sample.counts, sample.seed))


class _ForestLearner(_TreeLearner):
    stable: ClassVar[bool] = True

    n_trees: int = Field(100, ge=1, le=10_000, description="How many trees to average.")
    min_leaf: int | None = Field(
        None,
        ge=1,
        le=10**9,
        description="The fewest distinct rows in a leaf. Default: 1 for every 50,000 rows.",
    )
    max_features: FeatureCount = Field(0.5, description=_FEATURES)

    @abstractmethod
    def _sampler(self, data: TrainingSet, counts: Floats) -> Callable[[int], Floats]:
        """Return a function from a tree's seed to the number of times that it sees each row."""

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        min_leaf = self.min_leaf or math.ceil(np.count_nonzero(sample.counts) / _ROWS_PER_MIN_LEAF)
        rules = self._rules(data, min_leaf, self.max_features)
        grower, counts_for = TreeGrower.of(data), self._sampler(data, sample.counts)
        seeds = child_seeds(sample.seed, self.n_trees)

        def grow(tree: int) -> DeepTrees | None:
            if tree and awake.now() > sample.deadline:
                return None
            return grower.grow(rules, counts_for(seeds[tree]), seeds[tree])

        trees = [tree for tree in parallel_map(grow, range(self.n_trees), sample.threads) if tree]
        return Fit(DeepTrees.join(trees), cut_short=len(trees) < self.n_trees)


class Forest(_ForestLearner):
    """A random forest: trees on bootstrap samples, each split chosen among random features."""

    learner: Literal["forest"] = "forest"

    def _sampler(self, data: TrainingSet, counts: Floats) -> Callable[[int], Floats]:
        return Bootstrap(data.units, counts).draw


class ExtraTrees(_ForestLearner):
    """Extremely randomised trees: each sees all rows, and takes the best of some random cuts."""

    random_cuts: ClassVar[bool] = True

    learner: Literal["extra_trees"] = "extra_trees"

    def _sampler(self, data: TrainingSet, counts: Floats) -> Callable[[int], Floats]:
        return lambda seed: counts
