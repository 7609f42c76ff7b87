"""The library works, or says why not, after a fork, without OpenMP and in a read-only install."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ensemble_core import jit

CHURN = str(Path(__file__).parents[2] / "examples/churn.csv")
FORK = """
import os, signal, sys

def forked(task):
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            task()
            print("worked", flush=True)
        except Exception as error:
            print("spawn" if "spawn" in str(error) else repr(error), flush=True)
        os._exit(0)
    os.waitpid(child, 0)
"""


def printed(script, **options):
    command = [sys.executable, "-c", script, CHURN]
    return subprocess.check_output(command, text=True, **options).splitlines()


def test_after_a_fork_rows_are_predicted_and_the_rest_says_to_spawn():
    script = """
from ensemble_core import Spec, read_table, train
forked(lambda: read_table(sys.argv[1]))
table, spec = read_table(sys.argv[1]), Spec(target="churned", method="bagging", n_members=2)
model, rows = train(table, spec).model, table.records()
forked(lambda: model.predict(rows))
forked(lambda: model.predict(sys.argv[1]))
forked(lambda: train(table, spec))
"""
    assert printed(FORK + script) == ["worked", "worked", "spawn", "spawn"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists threads by name")
def test_a_fork_is_noticed_if_the_parent_used_polars_alone():
    script = """
import polars
polars.read_csv(sys.argv[1])
forked(lambda: __import__("ensemble_core").read_table(sys.argv[1]))
"""
    assert printed(FORK + script) == ["spawn"]


def test_without_openmp_only_boosting_is_lost(tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libomp.dylib was not found')")
    script = """
import sys
from ensemble_core import Spec, read_table, train, training
training.warm()
for fields in ({"time_limit": 2}, {"method": "blend"}, {"method": "blend", "members": ["boosting", "ridge"]}):
    try:
        report = train(read_table(sys.argv[1]), Spec(target="churned", **fields)).model.report
        print([each.message for each in report.warnings if each.code == "boosting_left_out"])
    except Exception as error:
        print(error)
"""  # noqa: E501
    auto, blend, named = printed(script, cwd=tmp_path)
    assert auto == blend and "no boosted trees" in auto and "install OpenMP" in auto
    assert named.startswith("Boosting needs LightGBM")


def test_a_read_only_install_compiles_into_a_private_folder(tmp_path):
    package = tmp_path / "ensemble_core"
    shutil.copytree(Path(jit.__file__).parent, package / "jit")
    (package / "__init__.py").touch()
    loop = "from ensemble_core.jit.cache import compiled\n@compiled\ndef one():\n    return 1\n"
    (package / "loop.py").write_text(loop)
    for blocked in (package / "__pycache__", tmp_path / "home"):
        blocked.touch()  # A file in a folder's place stops even root from writing there.
    places = {"HOME": "home", "XDG_CACHE_HOME": "home", "NUMBA_CACHE_DIR": "home", "TMPDIR": "."}
    env = os.environ | {name: str(tmp_path / place) for name, place in places.items()}
    script = "from ensemble_core.loop import one; print(one(), one.stats.cache_hits.total())"
    assert [printed(script, cwd=tmp_path, env=env) for _ in range(2)] == [["1 0"], ["1 1"]]
    [folder] = tmp_path.glob("foldstack-compiled-*")
    folder.chmod(0o777)  # Another user could now have put code there.
    assert printed(script, cwd=tmp_path, env=env) == ["1 0"]
