"""The manual's examples run as they are written."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ensemble_core import Spec, read_table, train
from ensemble_core.learners.registry import LEARNERS
from tests.app.harness import Service

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run(*command, cwd=ROOT):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def keyed(tmp_path):
    """A service that makes its own key, as the one in the container does."""
    with Service(tmp_path / "data", predict_key="any", job_niceness=0) as service:
        yield service


@pytest.mark.parametrize("has_key", [False, True])
def test_the_readmes_three_calls_give_a_prediction(request, monkeypatch, has_key):
    api = request.getfixturevalue("keyed" if has_key else "api")
    monkeypatch.setenv(
        "FOLDSTACK_API_KEY", (api.data_dir / "api-key").read_text().strip() if has_key else ""
    )
    calls = blocks("README.md", "sh")[1].replace("localhost:8000", f"localhost:{api.port}")
    assert calls.count("curl ") == 3
    printed = run("bash", "-euo", "pipefail", "-c", calls)
    assert '"status":"succeeded"' in printed and '"predictions":["yes"]' in printed


@pytest.mark.parametrize(
    "body", blocks("docs/methods.md", "json") + blocks("docs/scores.md", "json")
)
def test_each_request_trains(body):
    rng = np.random.default_rng(0)
    spend, *noise = rng.normal(size=(4, 200))
    frame = {
        "model_a": spend + noise[0] / 2,
        "model_b": spend + noise[1] / 2,
        "region": rng.choice(list("nesw"), 200),
        "joined": np.datetime64("2024-01-01") + np.arange(200),
        "spend": spend,
        "churned": spend + noise[2] / 2 < 0,
    }
    report = train(read_table(pl.DataFrame(frame)), Spec(**json.loads(body))).model.report
    assert (report.score > report.baseline) == report.higher_is_better


def test_the_library_page_runs(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "\n".join(blocks("docs/library.md", "python"))
    assert "rows_seen_in_training" in run(sys.executable, "-c", script, cwd=tmp_path)


def test_the_forecasting_example_runs():
    printed = run(sys.executable, "-c", *blocks("docs/time-and-groups.md", "python"))
    assert "'shop' names 4 series" in printed and "4 weeks ahead" in printed


def test_bagged_least_squares_gives_the_reference_values():
    printed = run(sys.executable, "examples/bagged_least_squares.py").split()[1::2]
    assert printed == ["54.3773", "55.5920", "55.0312", "55.0002"]


def test_the_pockets_vote_beats_its_average_member(tmp_path):
    printed = run(sys.executable, "examples/bagged_pocket.py", tmp_path / "lines.png")
    member, vote = map(float, re.findall(r"0\.\d+", printed))
    assert vote > member and (tmp_path / "lines.png").stat().st_size > 10_000


def test_every_learner_is_in_the_manual():
    page = (ROOT / "docs/methods.md").read_text()
    assert [name for name in LEARNERS if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"docs/{p.name}" not in PAGES[0].read_text()] == []
