import subprocess
import sys
from pathlib import Path

# It needs a process in which no other test has loaded a loop.
SCRIPT = """
import gc
import polars as pl
from numba.core.dispatcher import Dispatcher
from ensemble_core import Spec, read_table, train
from ensemble_core.training import warm_up
from tests.ensemble_core import panels

def loaded():
    loops = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {(loop.py_func.__name__, str(types)) for loop in loops for types in loop.signatures}

def new_loops(frame, **spec):
    before = loaded()
    train(read_table(frame), Spec(**spec), threads=1).model.predict(frame.tail(3))
    print(sorted({name for name, _ in loaded() - before}))

warm_up.warm_usual()
warm_up.predictors.Ranges.warm()
new_loops(pl.read_csv("examples/churn.csv").head(200), target="churned", time_limit=3)
warm_up.warm()
new_loops(panels.stores(panels.dates("2020-01-06", 60, 7), 4), target="y", time_limit=3)
notes = [f"order {i} came {'late' if i % 2 else 'early'} to the door" for i in range(200)]
new_loops(pl.DataFrame({"note": notes, "y": ["a", "b"] * 100}), target="y", method="blend")
new_loops(panels.customers(30), target="y", method="bagging", n_members=4)
"""


def test_warming_leaves_nothing_for_a_job_to_compile():
    root = Path(__file__).parents[3]
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=root, text=True)
    assert printed.splitlines() == ["[]"] * 4
