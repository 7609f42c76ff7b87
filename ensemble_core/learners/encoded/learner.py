"""Training any learner on the table's features together with target encodings.

Each training row is encoded without its own target, so the learner can tell how far to trust an
encoding, and a held-out row has no effect on any part of the fit.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import Feature, Outline, TrainingSet, columns_of
from ensemble_core.learners.any_loss import fit_for_loss
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.encoded.cells_train import fit_cell_statistics
from ensemble_core.learners.encoded.encoding import TargetEncoding
from ensemble_core.learners.encoded.predictor import EncodedPredictor
from ensemble_core.learners.encoded.text_train import fit_text_scores
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.wrapper import Wrapper


class Encoded(Wrapper):
    """Training builds these, so users cannot name one. Encodings read no monotone column."""

    text: bool = False  # It scores the n-grams of texts and of categories' names.
    words: bool = True  # The base also sees the common words and the levels of those columns.
    combinations: bool = False  # It averages the target in combinations of categories.

    def shorten(self, predictor: Predictor, rounds: int) -> Predictor:
        assert isinstance(predictor, EncodedPredictor)
        bases = tuple(self.base.shorten(base, rounds) for base in predictor.bases)
        return replace(predictor, bases=bases)

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        kept, spans = self.usable(data.features), letter_spans(data, self.features)
        encoded: list[tuple[TargetEncoding, Floats]] = []
        late = False
        if self.text and len(spans):
            hurried = replace(sample, deadline=share_of_time(sample.deadline, 0.5))
            scores, values, late = fit_text_scores(data, spans, hurried)
            encoded.append((scores, values))
        if not self.words:
            kept = np.setdiff1d(kept, _replaced_by_scores(data, spans))
        if self.combinations and len(categories := kept[data.levels[kept] > 0]):
            encoded.append(fit_cell_statistics(data, categories, sample))
        x = np.hstack([data.x.take(kept, axis=1), *(values for _, values in encoded)])
        added = (Feature(f"encoding {j}", "") for j in range(x.shape[1] - len(kept)))
        features = (*(data.features[j] for j in kept), *added)
        fit = fit_for_loss(self.base, replace(data, x=x, features=features), sample)
        predictor = EncodedPredictor(kept, tuple(each for each, _ in encoded), (fit.predictor,))
        return replace(fit, predictor=predictor, cut_short=late or fit.cut_short)


class Text(Learner):
    """Scores the words and runs of letters in each text, in any script, with a sparse linear model.

    Ridge then combines the score with the other columns. It also reads the names in a category
    that has many of them.
    """

    learner: Literal["text"] = "text"

    def minimises_loss(self, outline: Outline) -> bool:
        return True

    def keeps_monotone(self, outline: Outline) -> bool:
        return Ridge(features=self.features).keeps_monotone(outline)

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        if not len(letter_spans(data, self.features)):
            return fit_for_loss(Ridge(features=self.features), data, sample)
        own = Encoded(learner="text", features=self.features, base=Ridge(), text=True, words=False)
        return own.fit(data, sample)


def _replaced_by_scores(data: TrainingSet, spans: Indices) -> list[int]:
    """Return all the features of these columns, except a text's length, which comes first."""
    columns = columns_of(data.features)
    own = (columns[data.features[first].column] for first, _ in spans)
    return [j for each in own for j in each[int(data.features[each[0]].is_number) :]]


def letter_spans(data: TrainingSet, columns: tuple[str, ...] | None = None) -> Indices:
    """Return where the letters of each of these columns, or of all, start and stop."""
    spans = [
        (letters[0], letters[-1] + 1)
        for column, positions in columns_of(data.features).items()
        if (letters := [j for j in positions if data.features[j].holds_letters])
        and (columns is None or column in columns)
    ]
    return np.array(spans, np.int64).reshape(-1, 2)
