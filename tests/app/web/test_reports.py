"""Every kind of model gets its pictures, at a phone's width."""

from typing import get_args

import numpy as np
import pytest
from playwright.sync_api import expect

from ensemble_core.combiners.blends import Weights
from ensemble_core.report import Method
from ensemble_core.scoring.metrics import METRICS
from ensemble_core.tables import ColumnType
from tests.app.harness import QUICK, csv_bytes
from tests.app.web.steps import card, fits_a_phone, link, module, title, visit

a, b = np.random.default_rng(0).normal(size=(2, 300)).round(2)
WIDE = {f"c{i}": np.roll(a, i) for i in range(200)}
STACK = {"method": "stack", "members": ["linear", "tree"]}

KINDS = {
    "one number": (
        {"a": a, "y": a * a + b},
        {"method": "bagging", "n_members": 100, "bias_variance": True},
        ["The fit", "Bias and variance", "Predicted against actual"],
    ),
    "two numbers": ({"a": a, "b": b, "y": a * b}, QUICK, ["The fit"]),
    "two classes": ({"a": a, "b": b, "y": a > b}, QUICK, ["The fit", "ROC curve", "Calibration"]),
    "four classes": ({"a": a, "y": np.digitize(a + b, [-1, 0, 1])}, STACK, ["Confusion matrix"]),
    "many classes": (
        {"a": a, "y": [f"k{rank // 15}" for rank in a.argsort().argsort()]},
        QUICK,
        ["Confusion matrix"],
    ),
    "many columns": (WIDE | {"y": a + b}, QUICK, ["What it relies on"]),
    "huge values": ({"a": a * 1e-9, "y": (a + b) * 1e18}, QUICK, ["The fit"]),
    "no score": (
        {"a": a, "y": b},
        {"method": "bagging", "learner": "linear", "samples": [list(range(300))]},
        ["Details"],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_has_its_pictures_and_fits_a_phone(page, api, kind):
    columns, recipe, headings = KINDS[kind]
    model = api.train(csv_bytes(**columns), **recipe)
    visit(page, api, f"models/{model['id']}")
    expect(title(page)).to_contain_text(model["name"])
    for heading in ["Members and the ensemble", *headings]:
        expect(card(page, heading)).to_be_visible()
    expect(card(page, "A column's effect").locator(".plot")).to_be_visible()
    if "The fit" in headings:
        members = len(model["sketch"]["members"])
        expect(card(page, "The fit").locator("path.trace")).to_have_count(members)
    assert fits_a_phone(page)
    for tab, heading in (("Predict", "One row"), ("Monitor", "Drift"), ("Versions", "Versions")):
        link(page, tab).click()
        expect(card(page, heading)).to_be_visible()
        assert not page.get_by_role("alert").count()
        assert fits_a_phone(page)


def test_a_contour_follows_a_known_line(page, api):
    xs, ys = [0, 1, 2, 3], [0, 2, 4]
    values = [2 * x + y for x in xs for y in ys]
    call = f"m => m.contour([{xs}, {ys}], {values}, 4.5)"
    points = np.array(module(page, api, "charts/contour.js", call)).reshape(-1, 2)
    assert points @ [2, 1] == pytest.approx(4.5)
    assert (points[:, 1].min(), points[:, 1].max()) == (0, 4)


def test_ticks_are_told_apart_at_any_scale(page, api):
    domains = [[0, 1], [-3, 8], [1e6, 1e6 + 5], [1990, 2025], [1e-9, 4e-9], [-2e18, 3e18]]
    call = f"m => {domains}.map(domain => m.ticks(domain))"
    for (low, high), ticks in zip(domains, module(page, api, "charts/scale.js", call), strict=True):
        assert len({tick["label"] for tick in ticks}) == len(ticks) >= 3
        assert all(low <= tick["value"] <= high + 1e-9 * abs(high) for tick in ticks)


def test_the_page_has_words_for_every_name_in_the_api(page, api):
    words = module(page, api, "words.js", "m => JSON.parse(JSON.stringify(m))")
    for name, literal in (("TYPES", ColumnType), ("METHODS", Method), ("WEIGHTS", Weights)):
        assert set(words[name]) == set(get_args(literal))
    rising = {name: "isError" not in word for name, word in words["METRICS"].items()}
    assert rising == {name: metric.higher_is_better for name, metric in METRICS.items()}


def test_member_names_wrap_between_words_on_a_phone(page, api):
    members = [{"learner": "linear", "name": "kernel_likelihood"}, "tree"]
    model = api.train(csv_bytes(a=a, y=a + b), method="blend", members=members)
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, api, f"models/{model['id']}")
    name = page.locator(".members bdi", has_text="kernel_likelihood")
    lines_of_words = """(name) => [...name.childNodes].filter((node) => node.data).map((node) => {
        const range = new Range();
        range.selectNode(node);
        return range.getClientRects().length;
    })"""
    assert name.evaluate(lines_of_words) == [1, 1]
    assert page.locator(".members .scrolls").evaluate("(box) => box.scrollWidth <= box.clientWidth")
