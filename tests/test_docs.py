"""The manual's examples run as they are written, against one service, on the manual's own tables.

A page's shell blocks run as one script, and then its Python blocks as another. A JSON block with a
`target` is a job, on the table that has that column. The comment `<!-- not run: REASON -->` excuses
the block below it, and `<!-- needs MODULE -->` does so unless that module is installed.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from ensemble_core.learners.registry import LEARNERS
from tests.app.harness import Service, environment

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(?:<!-- (not run:|needs) ([^\n]+) -->\n)?```(\w*)\n(.*?)^```", re.M | re.S)
TABLES = {
    "churned": "examples/churn.csv",
    "claims": "data/policies.csv",
    "price": "data/houses.csv",
    "sales": "data/sales.csv",
}
# Each page's examples must print these patterns, which are what its text promises.
PRINTS = {
    "README.md": ['"status":"succeeded"', r'"predictions":\["yes"\]'],
    "docs/client.md": ["probability_yes", r"Drifted: \['monthly_fee'\]", "Live version: 2"],
    "docs/guides/claims.md": ["tweedie_deviance", "poisson_deviance", "Proportional to years"],
    "docs/guides/credit.md": ["probability of 0.1667", r'"against":\[("\w+",?){2}\]'],
    "docs/guides/drift.md": [
        r"(?s)monthly_fee +no.*monthly_fee +yes",
        "@2 is better",
        "@2 is live",
    ],
    "docs/guides/sales.md": ["'shop' names 10 series", "last week baseline", r"sales@2 \(live\)"],
    "docs/jobs.md": ['"status": "succeeded"', "event: end"],
    "docs/library.md": ["rows_seen_in_training"],
    "docs/models.md": ['{"version":2,"live":true}\n{"version":1,"live":true}', "rows_seen_in"],
    "docs/monitoring.md": ['"monthly_fee","drifted":true', '"added":1500', '"added":1,'],
    "docs/predictions.md": [r'"predictions":\["yes"\]', "predict_proba", "probability_yes,set"],
}

needs_tools = pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("jq")), reason="The examples need curl and jq."
)


def read(page):
    return (ROOT / page).read_text()


def blocks(page, language):
    return [
        code
        for mark, module, written_in, code in BLOCK.findall(read(page))
        if written_in == language and (not mark or (mark == "needs" and find_spec(module)))
    ]


def run(*command, cwd=ROOT, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_examples(page, service, folder, **settings):
    """Return what the page prints. Only the port differs from the manual."""
    env = environment(url=service.url, data_dir=service.data_dir, **settings)
    env |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
    printed = ""
    for language, command in ("sh", ["bash", "-euo", "pipefail"]), ("python", [sys.executable]):
        if script := "\n".join(blocks(page, language)):
            script = re.sub(r"\b8000\b", str(service.port), script)
            printed += run(*command, "-c", script, cwd=folder, env=env)
    return printed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "examples").symlink_to(ROOT / "examples")
    run(sys.executable, "examples/make_tables.py", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def service(folder):
    """It is not the shared service, whose model names other tests may have taken."""
    with Service(folder / "foldstack-data", job_niceness=0) as service:
        yield service


@needs_tools
@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(page, service, folder):
    printed = run_examples(page, service, folder)
    assert [each for each in PRINTS.get(page, []) if not re.search(each, printed)] == [], printed
    for job in (body for body in map(json.loads, blocks(page, "json")) if "target" in body):
        model = service.train((folder / TABLES[job["target"]]).read_bytes(), **job)
        assert (model["score"] > model["baseline"]) == model["higher_is_better"], job


@needs_tools
def test_the_readme_also_works_with_the_key_that_a_container_makes(tmp_path):
    with Service(tmp_path / "data", predict_key="any", job_niceness=0) as service:
        key = (service.data_dir / "api-key").read_text().strip()
        assert '"predictions":["yes"]' in run_examples("README.md", service, ROOT, api_key=key)


def test_bagged_least_squares_gives_the_reference_values():
    printed = run(sys.executable, "examples/bagged_least_squares.py").split()[1::2]
    assert printed == ["54.3773", "55.5920", "55.0312", "55.0002"]


def test_the_pockets_vote_beats_its_average_member(tmp_path):
    printed = run(sys.executable, "examples/bagged_pocket.py", tmp_path / "lines.png")
    member, vote = map(float, re.findall(r"0\.\d+", printed))
    assert vote > member and (tmp_path / "lines.png").stat().st_size > 10_000


def test_every_learner_is_in_the_manual():
    assert [name for name in LEARNERS if f"`{name}`" not in read("docs/methods.md")] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.M)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in read("README.md")] == []
