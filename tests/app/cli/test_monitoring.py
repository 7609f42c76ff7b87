"""Runs the examples of docs/monitoring.md under model names of their own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.app.harness import QUICK
from tests.app.samples import customers
from tests.test_docs import blocks


@pytest.mark.parametrize(("language", "name"), [("sh", "by-shell"), ("python", "by-python")])
def test_the_manuals_loop_runs(api, shell, language, name):
    api.train(customers(), "churned", name=name, **QUICK)
    shell.write("january.csv", customers())
    shell.write("march.csv", customers(seed=2))
    february = pl.read_csv(customers(seed=1)).with_row_index("case")
    february.drop("churned").write_csv(shell.folder / "february.csv")
    february.select("case", "churned").write_csv(shell.folder / "truth.csv")
    script = re.sub(r"\bchurn\b", name, blocks("docs/monitoring.md", language)[0])
    command = ["bash", "-euc"] if language == "sh" else [sys.executable, "-c"]
    env = shell.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    run = subprocess.run(
        [*command, script], cwd=shell.folder, env=env, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    live = api.get(f"/models/{name}")
    assert (live["version"], live["rows"]) == (2, 800)
    assert api.get(f"/models/{name}@1/monitor")["outcomes"]["rows"] == 400
    if language == "sh":
        for words in ("400 added", "On 400 outcomes", "(predictions)", "The difference is"):
            assert words in run.stdout
