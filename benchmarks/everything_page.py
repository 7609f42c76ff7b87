"""The part of `benchmarks.everything` that needs a browser. Each step is timed until it shows."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from playwright.sync_api import Page, sync_playwright

from benchmarks.everything_cases import TREES, Case, compare, start_table, timed
from tests.app.harness import Service, ok
from tests.app.web.steps import button, visit

BESIDE = "its requests, without the web UI"
PATIENCE_MS = 60_000


def shows(page: Page, selector: str) -> None:
    """Check on every frame, because Playwright's own waiting backs off."""
    page.evaluate(
        """async (selector) => {
            while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
        }""",
        selector,
    )


def compare_steps(page: Page, service: Service, case: Case, file: Path) -> None:
    labelled = pl.format("class {}", "y").alias("y") if case.classes else "y"
    case.frame.with_columns(labelled).write_csv(file)
    csv = file.read_bytes()
    dataset = service.upload(csv)["id"]

    def open_at(route: str, selector: str) -> None:
        page.goto("about:blank")
        visit(page, service, route)
        shows(page, selector)

    def upload() -> None:
        page.locator("input[type=file]").set_input_files(file)
        shows(page, "form.training")

    ours = timed(upload, before=partial(open_at, "", ".drop"))
    compare(case, "page: upload", ours, BESIDE, partial(service.upload, csv))

    def fill_form() -> None:
        open_at(f"datasets/{dataset}", "form.training")
        page.get_by_label("Method").select_option("Bagging")
        page.get_by_label("Members").fill(str(TREES))

    def train() -> None:
        button(page, "Train").dispatch_event("click")
        shows(page, ".verdict")

    bag = {"dataset_id": dataset, "target": "y", "method": "bagging", "n_members": TREES}
    submit = lambda: ok(service.http.post("/jobs?wait=280", json=bag))["model_id"]  # noqa: E731
    compare(case, "page: train a bag", timed(train, before=fill_form), BESIDE, submit)

    model = service.get(f"/models/{submit()}")
    report = f"models/{model['name']}@{model['version']}"

    def predict() -> None:
        visit(page, service, f"{report}/predict")
        shows(page, ".answer .big")

    ours = timed(predict, before=partial(open_at, report, ".verdict"))
    ask = partial(service.ask, model, case.frame.row(0, named=True), explain=True, coverage=0.9)
    compare(case, "page: open the form, and explain a row", ours, BESIDE, ask)

    def score() -> None:
        with page.expect_download() as download:
            page.locator("input[type=file]").set_input_files(file)
        download.value.delete()

    as_csv = {"params": {"model": model["id"]}, "headers": {"Accept": "text/csv"}}
    post = partial(service.http.post, "/predict", content=csv, **as_csv)
    compare(case, "page: score a file", score, BESIDE, post)


def measure(cases: list[Case]) -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        print("\nThe web UI was not timed: it needs `chromium` on PATH.")
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder) / "data") as service,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu"]
        ).new_page()
        page.set_default_timeout(PATIENCE_MS)
        service.train(Case(200, 5, 2).frame.write_csv().encode(), method="bagging", n_members=TREES)
        start_table("Through the web UI")
        for case in cases:
            compare_steps(page, service, case, Path(folder) / "table.csv")
