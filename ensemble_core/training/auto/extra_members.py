"""The members that the user adds to those that `auto` chooses."""

from collections.abc import Sequence
from statistics import median

from ensemble_core.learners.base import Learner
from ensemble_core.training.auto.candidate import Candidate
from ensemble_core.training.default_members import with_names

# It is far above any other candidate's gain, so that the search tries these members first.
CERTAIN_GAIN = 1e6


def with_extra(usual: Sequence[Candidate], members: Sequence[Learner]) -> list[Candidate]:
    """A member whose `name` is that of a usual candidate takes its place."""
    names = {member.name for member in members}
    kept = [each for each in usual if each.learner.name not in names]
    extra = with_names([*(each.learner for each in kept), *members])[len(kept) :]
    cost = median(each.cost for each in usual)
    return [*kept, *(Candidate(learner, CERTAIN_GAIN, cost, least_share=0) for learner in extra)]
