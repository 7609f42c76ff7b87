"""Every kind of predictor that a model file can hold."""

from importlib import import_module
from pathlib import Path

from ensemble_core import learners
from ensemble_core.learners.predictor import Predictor
from ensemble_core.model.ranges import Ranges
from ensemble_core.series.history import History
from ensemble_core.stored import Stored

# Each family keeps its predictor in a module of this name, and importing it registers its kind.
for _path in sorted(Path(learners.__file__).parent.glob("*/predictor.py")):
    import_module(f"{learners.__name__}.{_path.parent.name}.predictor")

# These families are compiled first, in the order in which `training.warm_up` needs them.
FAMILY_ORDER = ("trees", "mlp", "linear", "kernel", "knn", "boosting")


def warm() -> None:
    """Compile or load every loop that predicts, so that no request waits for one."""
    Ranges.warm()
    kinds = [kind for kind in Stored.kinds.values() if issubclass(kind, Predictor)]
    for kind in sorted(kinds, key=_place):
        kind.warm()
    History.warm()


def _place(kind: type) -> int:
    family = kind.__module__.split(".")[-2]
    return FAMILY_ORDER.index(family) if family in FAMILY_ORDER else len(FAMILY_ORDER)
