"""Leaving boosting out of the default members where LightGBM cannot load."""

from ensemble_core.errors import Notice
from ensemble_core.learners.base import Learner
from ensemble_core.learners.boosting.library import why_unusable
from ensemble_core.training.run import Run


def can_train(run: Run, learner: Learner) -> bool:
    """If the learner cannot be trained here, the report gets a warning that says why."""
    if learner.learner != "boosting" or not (reason := why_unusable()):
        return True
    notice = Notice("boosting_left_out", f"The model has no boosted trees. {reason}")
    if notice not in run.notices:
        run.notices.append(notice)
    return False
