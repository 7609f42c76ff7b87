"""Runs the shell blocks of docs/models.md under a model name of their own."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

import ensemble_core
from tests.app.samples import ROWS, customers

PAGE = Path(__file__).parents[3] / "docs" / "models.md"


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")
def test_the_weekly_cycle(api, tmp_path):
    for week in (1, 2, 3):
        (tmp_path / f"week{week}.csv").write_bytes(customers(seed=week))
    cycle = PAGE.read_text().partition("## Endpoints")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", cycle, re.DOTALL))
    script = re.sub(r"\bchurn\b", "weekly", script)  # The README's test also trains "churn".
    run = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"API": api.url, "no_proxy": "*"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    *printed, compared, released, rolled_back = map(json.loads, run.stdout.splitlines())
    trained, first, effect, report, fresh, retrained, versions, second = printed
    assert compared["rows"] > 100 and compared["verdict"] != "worse"
    assert trained == retrained == "succeeded" and first == second == ["yes"]
    assert effect["predictions"][0] > effect["predictions"][-1]
    assert fresh["score"] == pytest.approx(report["score"], abs=0.05)
    assert [(each["version"], each["live"]) for each in versions] == [(2, False), (1, True)]
    assert (released, rolled_back) == ({"version": 2, "live": True}, {"version": 1, "live": True})
    for name, rows in (("scored.csv", 400), ("held-out.csv", 800)):
        assert pl.read_csv(tmp_path / name).height == rows
    assert ensemble_core.load(tmp_path / "weekly-2.joblib").predict(ROWS[:1]).tolist() == ["yes"]
    assert api.get("/models", name="weekly")["total"] == 1
