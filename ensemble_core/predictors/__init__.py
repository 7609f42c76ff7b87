"""Members as plain arrays, and the kernels' callers. Nothing here trains."""

from ensemble_core.plain import Stored
from ensemble_core.predictors.base import Predictor


def warm() -> None:
    """Compile or load every inference kernel, so that no request waits for one."""
    import ensemble_core.learners  # noqa: F401  (each learner brings its predictor)

    for kind in Stored.kinds.values():
        if issubclass(kind, Predictor):
            kind.warm()
