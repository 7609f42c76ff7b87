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


def warm() -> None:
    """Compile or load every loop that predicts, so that no request waits for one."""
    History.warm()
    Ranges.warm()
    for kind in Stored.kinds.values():
        if issubclass(kind, Predictor):
            kind.warm()
