"""Fitting linear scores to the n-grams in text."""

import math

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.encoded.folds import InnerFolds, targets_of
from ensemble_core.learners.encoded.ngrams_jit import BUCKET_BITS, Integers, add_scores
from ensemble_core.learners.encoded.text import BLOCK_ROWS, TextScores, Vocabulary
from ensemble_core.learners.encoded.train_jit import descend
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.summaries import shuffled
from ensemble_core.threads import blocks

_FOLDS = 8
# These multiply a row's squared length. Many classes leave time for only the middle one.
_PENALTIES = (0.05, 0.3, 0.8, 2.5)
_PASSES = 5
_PRIOR_ROWS = 10
_MOST_CLASSES = 100
_MOST_TERMS, _MOST_WEIGHTS = 100_000, 400_000
_MOST_LETTER_CELLS = 3_000_000  # Each filled feature gives about 15 terms.


def fit_text_scores(
    data: TrainingSet, spans: Indices, sample: Sample
) -> tuple[TextScores, Floats, bool]:
    """Return the encoding, every row's held-out features, and whether time ran out."""
    corpus = data.shared(("corpus", spans.tobytes()), lambda: Corpus(data, spans))
    inner = InnerFolds.of(data, sample, _FOLDS, _MOST_CLASSES)
    penalties = np.array(_PENALTIES if inner.targets.shape[1] <= 4 else _PENALTIES[1:2])
    weights, late = _solve(corpus, inner, 2 * len(spans) * penalties, sample)
    scores = corpus.scores(data.x, weights.reshape(len(weights), -1))
    scores = scores.reshape(data.rows, *weights.shape[1:])
    held_out = scores[np.arange(data.rows), :, inner.fold]
    errors = ((held_out - inner.targets[:, None]) ** 2).sum(axis=2)
    best = int((inner.weight @ errors).argmin())
    features = np.where(inner.weight[:, None] > 0, held_out[:, best], scores[:, best].mean(axis=1))
    served = weights[:, best].mean(axis=1, keepdims=True).astype(np.float16)
    return TextScores(corpus.vocabulary, served), features, late


class Corpus:
    """The terms of as many rows as memory allows. It never looks at the target."""

    def __init__(self, data: TrainingSet, spans: Indices) -> None:
        filled = sum(np.count_nonzero(data.x[:, first:last], axis=1) for first, last in spans)
        order = shuffled(data)
        count = np.searchsorted(np.cumsum(np.take(filled, order)), _MOST_LETTER_CELLS) + 1
        self.rows, self._others = order[:count], order[count:]
        most = min(_MOST_TERMS, _MOST_WEIGHTS // targets_of(data, _MOST_CLASSES))
        every = np.arange(2**BUCKET_BITS, dtype=np.int32)
        unweighted = Vocabulary(spans, every, np.ones(len(every), np.float16))
        counts = np.bincount(self._find(data.x, unweighted)[1], minlength=1)
        repeated = np.flatnonzero(counts >= min(counts.max(), 2))
        buckets = repeated[np.argsort(-counts[repeated], kind="stable")[:most]]
        rarity = np.sqrt(1 + np.log((1 + len(self.rows)) / (1 + counts[buckets])))
        self.vocabulary = Vocabulary(spans, buckets.astype(np.int32), rarity.astype(np.float16))
        self.matrix = self._find(data.x, self.vocabulary)

    def scores(self, x: Floats, weights: Singles) -> Singles:
        """Score every row of the training set."""
        own, out = np.zeros((2, len(x), weights.shape[1]), np.float32)
        add_scores(*self.matrix, weights, own[: len(self.rows)])
        out[self.rows] = own[: len(self.rows)]
        out[self._others] = self.vocabulary.scores(x[self._others], weights)
        return np.asarray(out)

    def _find(self, x: Floats, vocabulary: Vocabulary) -> tuple[Indices, Integers, Singles]:
        parts = [vocabulary.find(x[self.rows[b]]) for b in blocks(len(self.rows), BLOCK_ROWS)]
        starts, found, values = zip(*parts, strict=True)
        sizes = np.concatenate([[0], *map(np.diff, starts)])
        return np.cumsum(sizes), np.concatenate(found), np.concatenate(values)


def _solve(
    corpus: Corpus, inner: InnerFolds, penalties: Floats, sample: Sample
) -> tuple[Singles, bool]:
    """Return weights by term, penalty, fold and target, and whether time ran out."""
    rows, shape = corpus.rows, (len(penalties), _FOLDS, inner.targets.shape[1])

    def by_problem(values: Floats) -> Singles:
        spread = np.broadcast_to(values, (len(values), *shape))
        return spread.astype(np.float32, "C").reshape(len(values), math.prod(shape))

    trains = inner.weight[rows, None] * (inner.fold[rows, None] != np.arange(_FOLDS))
    trust = by_problem(trains[:, None, :, None] / penalties[:, None, None])
    targets, duals = by_problem(inner.targets[rows, None, None]), np.zeros_like(trust)
    variances = by_problem(_variances(corpus, trains, inner.targets[rows])[:, None])
    weights = np.zeros_like(variances)
    rng, drawn = np.random.default_rng(sample.seed), np.flatnonzero(inner.weight[rows])
    for done in range(1, _PASSES + 1):
        descend(*corpus.matrix, rng.permutation(drawn), targets, trust, variances, duals, weights)
        if late := done < _PASSES and awake.now() > sample.deadline:
            break
    return weights.reshape(-1, *shape), late


def _variances(corpus: Corpus, trains: Floats, targets: Floats) -> Floats:
    """Return variances by term, fold and target.

    A term whose rows have unusual targets may get a larger weight.
    """
    from scipy.sparse import csc_array

    starts, found, values = corpus.matrix
    matrix = csc_array((values, found, starts), (len(corpus.vocabulary.buckets), len(trains)))
    amounts = trains[:, :, None] * np.column_stack([np.ones(len(trains)), targets])[:, None]
    sums = matrix @ amounts.astype(np.float32).reshape(len(trains), -1)
    sizes, totals = np.split(sums.reshape(-1, *amounts.shape[1:]), [1], axis=2)
    prior = _PRIOR_ROWS * (values.mean() if len(values) else 1)
    effects = np.abs(totals) / (sizes + prior)
    typical = (effects * sizes).sum(axis=0) / (sizes.sum(axis=0) + 1e-9)
    return np.asarray(effects / (typical + 1e-9))
