"""Comparing versions and retraining, and leaving nothing behind when either is cut short."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.harness import QUICK, csv_bytes, eventually, line, ok
from tests.app.web.steps import button, card, choose_file, shown, title, visit


def noisy_line(seed, rows=120):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows)).round(3)
    return csv_bytes(x=x, y=3 * x + noise)


def stored(api, kind):
    return {each["id"] for each in api.get(f"/{kind}", limit=1000)["items"]}


def holding(page, pattern):
    """Holds back the page's requests to `pattern`. Returns a function that waits for the first."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return lambda: eventually(lambda: page.wait_for_timeout(20) or held)[0]


@pytest.fixture(scope="module")
def rivals(api):
    api.train(noisy_line(0), name="rivals", method="bagging", learner="tree", n_members=1)
    return api.train(noisy_line(0), name="rivals", method="bagging", learner="linear", metric="mae")


def test_versions_are_compared_in_pairs_on_rows_that_neither_trained_on(page, api, rivals):
    mixed = noisy_line(0) + noisy_line(1, 300).partition(b"\n")[2]
    body = {"against": "rivals", "dataset_id": api.upload(mixed)["id"]}
    found = ok(api.http.post("/models/rivals@2/compare", json=body))
    visit(page, api, "models/rivals/versions")
    comparison = card(page, "Compare on new rows")
    choose_file(comparison, mixed)
    expect(comparison.locator("h3")).to_have_text("Version 2 against version 1 Better")
    figures = [
        float(text.replace("\u2212", "-")) for text in comparison.locator("dd").all_inner_texts()
    ]
    expected = [found[name] for name in ("score", "against_score", "difference")]
    assert figures == pytest.approx(expected, rel=0.01)
    expect(comparison).to_contain_text("MAE, where lower is better, on 300 rows")

    choose_file(comparison, noisy_line(0))
    expect(comparison.get_by_role("alert")).to_contain_text("compare them on newer rows")


def test_a_phone_shows_each_versions_metric(page, api, rivals):
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, api, "models/rivals/versions")
    for label in ("RMSE", "MAE"):
        expect(card(page, "Versions").get_by_text(label)).to_be_in_viewport(ratio=1)
    expect(button(page, "Promote version 2")).to_be_in_viewport(ratio=1)


def test_a_reload_during_a_comparison_leaves_no_dataset(page, api, rivals):
    before, request = stored(api, "datasets"), holding(page, "**/compare")
    visit(page, api, "models/rivals/versions")
    choose_file(card(page, "Compare on new rows"), noisy_line(1))
    request()
    assert stored(api, "datasets") > before
    page.reload()
    eventually(lambda: page.wait_for_timeout(20) or stored(api, "datasets") == before)


@pytest.mark.parametrize("step", ["**/datasets?name=*", "**/retrain"])
def test_stopping_a_retraining_leaves_no_job_and_no_dataset(page, api, step):
    slow = {"method": "bagging", "learner": "mlp", "n_members": 10_000, "time_limit": 4}
    model = api.train(noisy_line(0), **slow)
    before, request = (stored(api, "jobs"), stored(api, "datasets")), holding(page, step)
    visit(page, api, f"models/{model['id']}/versions")
    choose_file(card(page, "Retrain"), noisy_line(1))
    response = request().fetch()  # The service has acted, but the page does not know yet.
    button(page, "Stop").click()
    request().fulfill(response=response)

    def is_undone():
        page.wait_for_timeout(20)
        return (stored(api, "jobs"), stored(api, "datasets")) == before

    eventually(is_undone)
    assert api.get("/models", name=model["name"])["total"] == 1
    assert page.url.endswith("/versions")


def test_new_rows_can_be_added_to_the_earlier_ones(page, api):
    first = api.train(line(100), name="growing", **QUICK)
    before, more = stored(api, "datasets"), csv_bytes(y=[0.5, 2.5] * 15, x=[0.1, 1.1] * 15)
    visit(page, api, "models/growing/versions")
    page.get_by_label("Add to the earlier rows").check()
    choose_file(card(page, "Retrain"), more)
    expect(title(page)).to_have_text("growing Version 2 Not live")
    second = shown(page, api)
    assert second["rows"] == 130
    assert stored(api, "datasets") - before == {second["dataset_id"]}

    ok(api.http.delete(f"/datasets/{first['dataset_id']}"))
    visit(page, api, "models/growing@1/versions")
    expect(card(page, "Retrain")).to_contain_text("must hold all the rows")


def test_a_lone_version_is_checked_against_its_report(page, api):
    model = api.train(noisy_line(0), **QUICK)
    visit(page, api, f"models/{model['id']}/versions")
    choose_file(card(page, "Compare on new rows"), noisy_line(1, 50))
    rows = card(page, "Compare on new rows").locator("tbody tr")
    expect(rows).to_contain_text(["50 rows", f"{model['score']:#.4g}"])
