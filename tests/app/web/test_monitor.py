"""The Monitor tab, from a model that has served nothing to drift and a live score."""

import numpy as np
from playwright.sync_api import expect

from tests.app.harness import QUICK, csv_bytes, eventually, ok
from tests.app.web.steps import card, choose_file, fits_a_phone, link, visit

PRICE = "<b>price</b>"


def test_the_monitor_shows_drift_and_then_the_live_score(page, api):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 400)).round(3)
    api.train(csv_bytes(size=a, **{PRICE: b}, y=a + b + noise / 5), name="watched", **QUICK)
    visit(page, api, "models/watched")
    link(page, "Monitor").click()
    expect(card(page, "Drift")).to_contain_text("No rows yet")
    expect(card(page, "Live score")).to_contain_text("No outcomes")

    rows = [{"size": size, PRICE: price + 2} for size, price in zip(a, b, strict=True)]
    ok(api.ask("watched", *rows, ids=list(range(400))))
    eventually(lambda: api.get("/models/watched/monitor")["rows"] == 400)
    page.get_by_label("Period").select_option("The last 30 days")
    expect(card(page, "Drift")).to_contain_text(f"1 columnUnlike in training: {PRICE}.")
    columns = card(page, "Columns")
    expect(columns.locator("tbody .badge")).to_have_text(["Drifted", "No drift"])
    expect(columns.locator(".bars")).to_contain_text("above")
    page.get_by_label("Values of").select_option("size")
    expect(columns.locator(".bars")).not_to_contain_text("above")
    expect(card(page, "Day by day")).to_contain_text(f"Predictions, {PRICE}")

    outcomes, truth = card(page, "Add outcomes"), csv_bytes(case=range(300), y=(a + b + 2)[:300])
    choose_file(outcomes, truth)
    expect(outcomes.get_by_role("alert")).to_contain_text("under “Id column”")
    page.get_by_label("Id column").fill("case")
    choose_file(outcomes, truth)
    expect(outcomes.locator("dd")).to_have_text(["300", "0", "0", "0"])
    live = api.get("/models/watched/monitor")["outcomes"]
    expect(card(page, "Live score").locator(".big")).to_have_text(f"{live['score']:#.4g}")
    expect(card(page, "Live score")).to_contain_text(f"{live['promised_score']:#.4g}")
    assert fits_a_phone(page)
