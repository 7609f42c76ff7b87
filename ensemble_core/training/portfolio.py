"""What `auto` may try, what each is likely to gain, and what it costs."""

from dataclasses import dataclass, replace

from ensemble_core.learners.base import Learner
from ensemble_core.learners.boosting import Boosting
from ensemble_core.learners.kernel import Kernel
from ensemble_core.learners.linear import Ridge
from ensemble_core.learners.mlp import Mlp
from ensemble_core.learners.trees import ExtraTrees, Forest
from ensemble_core.splits import Splitter
from ensemble_core.training.run import Run


@dataclass(frozen=True)
class Candidate:
    learner: Learner
    gain: float  # the share of the error that it removes from a blend, on a typical table
    cost: float  # seconds for one fold on one core, roughly
    refit: bool = False
    least_share: float = 1.0  # of its usual time, in which it still gives something useful

    @property
    def family(self) -> str:
        return self.learner.learner


def choose_splitter(run: Run, limit: float) -> Splitter:
    return replace(run.splitter, folds=6)


def candidates(run: Run, folds: int, limit: float) -> list[Candidate]:
    return [
        Candidate(Ridge(name="ridge"), 0.01, 0.01),
        Candidate(Boosting(name="boosting"), 0.05, 0.5),
        Candidate(Mlp(name="mlp"), 0.02, 0.5),
        Candidate(Kernel(name="kernel"), 0.01, 0.5, refit=True),
        Candidate(ExtraTrees(name="extra_trees"), 0.005, 0.2, refit=True),
        Candidate(Forest(name="forest"), 0.002, 0.2, refit=True),
    ]
