"""A learner that `auto` may try, with what it is likely to gain and to cost."""

from dataclasses import dataclass

from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Learner
from ensemble_core.learners.encoded.learner import Encoded
from ensemble_core.learners.trees.learner import ExtraTrees

# The members share about this many copies by weight, which bounds the time of a prediction.
COPIES = 36
FEWEST_COPIES, MOST_COPIES = 2, 16


@dataclass(frozen=True)
class Candidate:
    learner: Learner
    gain: float  # It removes this share of a blend's error on a typical table.
    cost: float
    least_share: float = 1.0  # It is still useful with this share of its usual time.
    # Most learners gain from averaging their folds. Forests and neighbours only grow by it.
    refit: bool = False

    @property
    def family(self) -> str:
        if isinstance(self.learner, Encoded):
            return f"{self.learner.learner} with {'text' if self.learner.text else 'combinations'}"
        return "forest" if isinstance(self.learner, ExtraTrees) else self.learner.learner

    def copies(self, weight: float) -> int:
        """Count the fits that the model should average, for this weight in the blend."""
        return 1 if self.refit else min(max(round(COPIES * weight), FEWEST_COPIES), MOST_COPIES)


def width_of(data: TrainingSet) -> int:
    """Count the features that a learner reads as they are."""
    return sum(not feature.holds_letters for feature in data.features)
