"""What `auto` may try, what each is likely to gain, and what it costs.

All of it follows from the table's shape and the time on offer. Costs are seconds for one fold on
one core, and need only be right in proportion: the search corrects them by the clock.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.additive.learner import Additive
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.capped import Capped
from ensemble_core.learners.kernel.learner import Kernel, usual_steps
from ensemble_core.learners.knn.learner import Knn
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.learners.mlp.learner import Mlp, usual_steps_of
from ensemble_core.learners.trees.learner import ExtraTrees, Forest
from ensemble_core.scoring.losses import SQUARED_ERROR
from ensemble_core.training.auto.candidate import Candidate, width_of
from ensemble_core.training.auto.encodings import with_combinations, with_text
from ensemble_core.training.run import Run
from ensemble_core.validation.splits import Splitter

HOLDOUT_ROWS = 20_000
DEEP_KERNEL_ROWS = 2500  # With fewer rows, a hidden layer overfits.
LARGE_ROWS = 10_000  # From here on, larger members gain more than further folds.
LONG_TAIL, HEAVY_TAIL = 0.7, 8.0  # These are skewnesses.
MANY_CELLS = 50_000_000  # Boosting takes over 1.5 GB for this many rows times classes.
FOREST_TREES, FOREST_FEATURES = 150, 40
FOREST_BYTES = 3e6
SLOWEST_RATE, FASTEST_RATE = 0.06, 0.3


def core_seconds(run: Run) -> float:
    return (run.spec.seconds_allowed or math.inf) * run.workers


def _boosting_cost(data: TrainingSet, rate: float) -> float:
    chains = data.n_classes if data.n_classes > 2 else 1
    width = width_of(data)
    rounds = chains**0.8 * (0.08 + 1.6e-6 * data.rows * (width + 10)) * 0.08 / rate
    return float(rounds + 1e-3 * width)


def choose_splitter(run: Run) -> Splitter:
    """More folds leave more rows to learn from, as long as there is time for the members."""
    given, data = run.spec.validation, run.data
    if given.folds or given.fraction or given.fold or given.kind not in (None, "time"):
        return run.splitter
    affordable = 0.25 * core_seconds(run) / _boosting_cost(data, 0.1)
    if origins := run.splitter.origins:
        kept = np.linspace(len(origins) - 1, 0, 6 if affordable > 4 else 4 if affordable > 1 else 2)
        return replace(run.splitter, origins=tuple(origins[j] for j in np.unique(kept.astype(int))))
    if (affordable < 1.5 and data.rows > 2 * HOLDOUT_ROWS) or (
        affordable < 1 and data.rows >= 1000
    ):
        held = np.clip(data.rows / 10, min(data.rows / 5, 1000), HOLDOUT_ROWS)
        return replace(run.splitter, kind="holdout", fraction=float(held / data.rows))
    most = 8 if data.rows < LARGE_ROWS else 5
    return replace(run.splitter, folds=most if affordable > 100 else 5 if affordable > 20 else 4)


def candidates(run: Run) -> list[Candidate]:
    data = run.data
    rows, width = data.rows, width_of(data)
    folds = 1 if run.splitter.kind == "holdout" else run.splitter.folds
    folds = len(run.splitter.origins) or folds
    tail = _upper_tail(data)
    ridge = 0.005 + 3e-8 * rows * (width + 10) * max(1, data.n_classes) * max(1, width / 200)
    if data.loss != SQUARED_ERROR:  # It solves several times, with a term for every level.
        ridge = 6 * (ridge + 1e-11 * rows * min(int(data.levels.sum()), 600) ** 2)
    found = [
        Candidate(Ridge(name="ridge"), 0.03, ridge),
        *_additive(data),
        *_boosters(data, 0.15 * core_seconds(run) / folds, tail),
        *_kernels(data, tail),
        *_networks(data),
        *_forests(data),
    ]
    if rows < 7000:
        found.append(Candidate(Knn(name="knn"), 0.001, 0.005 + 2e-11 * rows**2 * width, refit=True))
    usual = {str(each.learner.name): each for each in found}
    if tail > HEAVY_TAIL and data.loss.aims_at_mean:
        found += [_capped(usual["ridge"], 0.95), _capped(usual["boosting_shallow"], 0.8)]
    found += [*with_text(data, usual), *with_combinations(data, usual)]
    return [each for each in found if _earns_its_memory(each, data, core_seconds(run) / folds)]


def _earns_its_memory(candidate: Candidate, data: TrainingSet, seconds: float) -> bool:
    """Some learners hold several numbers for each row and class, even to stop unfinished."""
    is_dense = candidate.learner.learner in ("boosting", "kernel")
    return not is_dense or data.rows * data.outputs < MANY_CELLS or candidate.cost < seconds / 4


def _capped(usual: Candidate, quantile: float) -> Candidate:
    base = usual.learner
    learner = Capped(learner=base.learner, name=f"{base.name}_capped", base=base, quantile=quantile)
    return replace(usual, learner=learner, gain=0.04)


def _upper_tail(data: TrainingSet) -> float:
    """Return the skewness of a target that a log scale could suit, or else 0."""
    if data.n_classes or data.y.min() < 0:
        return 0.0
    return float(np.mean(((data.y - data.y.mean()) / data.y.std()) ** 3))


def _boosters(data: TrainingSet, seconds: float, tail: float) -> list[Candidate]:
    """Each learns as slowly as it can afford to in these seconds a fold."""
    rate = SLOWEST_RATE * _boosting_cost(data, SLOWEST_RATE) / seconds
    rate = min(max(rate, SLOWEST_RATE), FASTEST_RATE)
    cost, is_small, is_hurried = _boosting_cost(data, rate), data.rows < 2500, rate > 0.2
    plain = Boosting(
        name="boosting",
        learning_rate=rate,
        leaves=63 if data.rows > 100_000 else 31,
        max_features=0.5,
        log_scale=tail > LONG_TAIL,
    )
    made = Boosting(
        name="boosting_made",
        learning_rate=rate,
        made_features=True,
        random_thresholds=True,
        min_leaf=5,
        l2=0.3,
        log_scale=tail > 0.2,
    )
    narrow = Boosting(
        name="boosting_narrow",
        learning_rate=rate,
        made_features=True,
        leaves=20,
        max_features=0.3,
        log_scale=tail > LONG_TAIL,
    )
    smooth = Boosting(
        name="boosting_smooth",
        learning_rate=rate,
        random_thresholds=True,
        min_leaf=3,
        l2=0.3,
        max_features=0.8,
    )
    shallow = Boosting(
        name="boosting_shallow",
        learning_rate=min(1.5 * rate, FASTEST_RATE),
        leaves=6,
        min_leaf=5,
        max_features=0.5,
        row_share=0.7,
    )
    # Trees of two levels make a nearly additive model, which suits few or noisy rows.
    pairs = Boosting(
        name="boosting_pairs",
        learning_rate=min(1.5 * rate, FASTEST_RATE),
        max_depth=2,
        made_features=True,
        random_thresholds=True,
        min_leaf=5,
        row_share=0.7,
    )
    # A booster that is cut short gains less, and quicker families should go first.
    lead = 0.1 * min(1, 3 * seconds / cost) ** 2
    # Random thresholds need more rounds, so the usual booster goes first when time is short.
    return [
        Candidate(plain, lead if is_hurried else 0.008, 0.6 * cost, 0.05 if is_hurried else 0.6),
        Candidate(made, lead / 10 if is_hurried else lead, cost, 0.6 if is_hurried else 0.05),
        Candidate(narrow, 0.003 if is_small else 0.01, 0.8 * cost, 0.6),
        Candidate(smooth, 0.01 if is_small else 0.002, 0.7 * cost, 0.6),
        Candidate(shallow, 0.004, 0.4 * cost, 0.6),
        Candidate(pairs, 0.004 if is_small else 0.001, 0.5 * cost, 0.6),
    ]


def _additive(data: TrainingSet) -> list[Candidate]:
    """With many independent rows, boosters find the same curves."""
    learner = Additive(name="additive")
    if not learner.suits(data.outline):
        return []
    gain = 0.02 if len(np.unique(data.units)) < 3000 else 0.002
    return [Candidate(learner, gain, learner.seconds(data.outline), 0.6)]


def _kernels(data: TrainingSet, tail: float) -> list[Candidate]:
    """Each way to learn the distance is the best on some tables, and they err differently."""
    cost = (0.1 + 5e-5 * min(data.rows, 30_000)) * (1 + width_of(data) / 150 + data.n_classes / 40)

    def kernel(name: str, gain: float, factor: float = 1.0, **settings: Any) -> Candidate:
        return Candidate(Kernel(name=name, dimensions=32, **settings), gain, factor * cost, 0.6)

    steps = usual_steps(data.rows)
    usual = kernel("kernel", 0.03)
    found = [
        usual,
        kernel("kernel_likelihood", 0.006, objective="likelihood"),
        kernel("kernel_free", 0.005, 2.0, penalty=0.25, steps=2 * steps),
    ]
    deep = []
    if data.rows >= DEEP_KERNEL_ROWS:
        similarity = {"hidden": 64, "penalty": 0.25, "steps": 5 * steps, "reach": 6, "knots": 11}
        # A kept row stores a number for each class, so many classes leave room for fewer rows.
        kept = 100_000 if data.outputs <= 10 else 30_000
        factor = 4.0 * max(1, min(data.rows, kept) / 50_000)
        deep = [kernel("kernel_deep", 0.008, factor, centres=2000, max_rows=kept, **similarity)]
    is_skewed = tail > LONG_TAIL and data.y.min() > 0
    return found + deep + [_on_log_scale(each) for each in (usual, *deep) if is_skewed]


def _on_log_scale(usual: Candidate) -> Candidate:
    changes = {"name": f"{usual.learner.name}_log", "log_target": True}
    return replace(usual, learner=usual.learner.model_copy(update=changes), gain=0.004)


def _networks(data: TrainingSet) -> list[Candidate]:
    rows, width = data.rows, width_of(data)
    cost = 0.007 * math.sqrt(rows) * (1 + width / 150) + 4e-8 * rows * width
    # On clean targets, a full schedule finds what early stopping gives up on.
    epochs = math.ceil(2 * usual_steps_of(rows) * 128 / rows)
    is_large_regression = rows >= LARGE_ROWS and not data.n_classes
    deep = Mlp(
        name="mlp_deep",
        optimizer="soap",
        hidden=(160,) * 3,
        curves=8,
        knots=161,
        epochs=epochs,
        dropout=0.05 if is_large_regression else 0.15,
    )
    deep_gain = 0.008 if is_large_regression else 0.001 if data.n_classes else 0.002
    return [
        Candidate(Mlp(name="mlp"), 0.025 if data.n_classes > 2 else 0.012, cost, 0.4),
        Candidate(Mlp(name="mlp_soap", optimizer="soap", dropout=0.15), 0.005, 1.5 * cost, 0.6),
        Candidate(deep, deep_gain, 8 * cost, 0.6),
    ]


def _forests(data: TrainingSet) -> list[Candidate]:
    grown = FOREST_TREES * data.rows * (min(data.n_classes, 6) or 12)  # This is roughly in bytes.
    leaf = math.ceil(grown / FOREST_BYTES)
    width = max(width_of(data), 1)
    # On a wide table, trying few features at each split is quicker and more accurate.
    most = max(FOREST_FEATURES, math.sqrt(width)) / width
    cost = 0.01 + FOREST_TREES * 6e-9 * data.rows * (min(1, 2 * most) * width + 20)
    extra = ExtraTrees(
        name="extra_trees", n_trees=FOREST_TREES, min_leaf=leaf, max_features=min(most, 0.5)
    )
    forest = Forest(
        name="forest", n_trees=FOREST_TREES, min_leaf=max(leaf, 3), max_features=min(most, 0.33)
    )
    return [
        Candidate(extra, 0.008, cost, refit=True),
        Candidate(forest, 0.03 if width > data.rows / 10 else 0.002, cost, refit=True),
    ]
