"""Members as plain arrays, and the kernels' callers. Nothing here trains."""

from ensemble_core.learners.predictor import Predictor
from ensemble_core.stored import Stored


def warm() -> None:
    """Compile or load every inference kernel, so that no request waits for one."""
    import ensemble_core.learners.registry  # noqa: F401  (each learner brings its predictor)

    for kind in Stored.kinds.values():
        if issubclass(kind, Predictor):
            kind.warm()
