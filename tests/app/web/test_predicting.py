"""Reading a prediction and a report on a phone, and on a bad connection."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.harness import QUICK, csv_bytes, line
from tests.app.web.steps import button, card, link, title, visit

PHONE = {"width": 360, "height": 740}
x = np.random.default_rng(0).normal(size=(14, 450)).round(2)
IS_CUT = "each => each.scrollWidth > each.clientWidth || each.scrollHeight > each.clientHeight + 2"


def test_on_a_phone_the_answer_stays_in_view(page, api):
    model = api.train(csv_bytes(**{f"c{i}": each for i, each in enumerate(x)}, y=x[13]), **QUICK)
    page.set_viewport_size(PHONE)
    visit(page, api, f"models/{model['id']}/predict")
    expect(page.locator(".gist")).to_be_in_viewport()
    page.get_by_label("c13").fill("1.5")
    expect(page.locator(".copyable")).to_contain_text('"c13":1.5')
    expect(page.locator(".gist")).to_be_in_viewport()
    expect(page.locator(".gist b")).to_have_text(page.locator(".answer .big").inner_text())


@pytest.mark.parametrize("count", [9, 15])
def test_long_labels_and_names_can_be_read_without_a_mouse(page, api, count):
    band = (x[0] + x[1] / 4).argsort().argsort() * count // 450
    labels = [f"Customer service and billing, tier {each}" for each in band]
    long, longer = (
        "Customer satisfaction in the last quarter",
        "Would you recommend us? " * 5 + "Why?",
    )
    model = api.train(csv_bytes(**{long: x[0], longer: x[2]}, y=labels), **QUICK)
    page.set_viewport_size(PHONE)
    visit(page, api, f"models/{model['id']}")
    matrix = card(page, "Confusion matrix")
    expect(matrix).to_contain_text("Mistaken for" if count > 12 else labels[0])
    if count == 9:
        counts = [str(each) for row in model["confusion"] for each in row]
        expect(matrix.locator("td:is(.right, .wrong)")).to_have_text(counts)
    assert not any(
        page.locator(".clipped:not([tabindex])").evaluate_all(f"all => all.map({IS_CUT})")
    )
    cut = card(page, "Columns").get_by_text(longer)
    assert cut.evaluate(IS_CUT)
    cut.click()
    expect(cut).to_be_focused()
    assert not cut.evaluate(IS_CUT)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_prediction_can_be_tried_again_after_a_network_failure(page, api):
    model = api.train(line(), **QUICK)
    page.route("**/predict", lambda route: route.abort(), times=1)
    visit(page, api, f"models/{model['id']}/predict")
    button(page, "Try again").click()
    expect(page.locator(".answer .big")).to_be_visible()


def test_signing_out_waits_for_no_request(page, guarded):
    model = guarded.train(line(), **QUICK)
    visit(page, guarded, f"models/{model['id']}")
    page.get_by_label("API key").fill(guarded.env["FOLDSTACK_API_KEY"])
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_be_visible()
    page.route("**/models/*", lambda route: None)
    link(page, "Predict").click()
    button(page, "Sign out").click()
    expect(title(page)).to_have_text("Sign in")
    assert page.evaluate("sessionStorage.length") == 0
