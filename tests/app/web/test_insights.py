"""A report's backtests, its two scores, a column's effect and its segments."""

from datetime import date, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.harness import QUICK, csv_bytes, eventually, ok
from tests.app.web.steps import card, choose_file, fits_a_phone, link, module, visit

a, noise = np.random.default_rng(0).normal(size=(2, 360)).round(2)
SHOPS = ["Ayr", "Bath", "<i>Cork</i>", "Derby"] * 90
WEEKS = [date(2022, 1, 3) + timedelta(weeks=row // 4) for row in range(360)]
LEVEL = 50 + 20 * (np.arange(360) % 4) + 15 * np.sin(np.arange(360) / 30)
SALES = csv_bytes(week=WEEKS, shop=SHOPS, price=a, y=(LEVEL - 4 * a + noise).round(1))


@pytest.fixture(scope="module")
def forecaster(api):
    return api.train(SALES, name="forecaster", method="blend")


def values_of(place):
    return place.locator(".bars .numeric")


def test_a_forecast_has_its_backtests_distances_and_both_scores(page, api, forecaster):
    visit(page, api, "models/forecaster")
    backtest = card(page, "Backtest over time")
    expect(backtest.locator("path.fit")).to_have_count(len(forecaster["backtests"]))
    expect(backtest).to_contain_text("2023")

    distances = card(page, "Error by distance")
    errors = [f"{each['score']:#.4g}" for each in forecaster["by_distance"]]
    expect(values_of(distances)).to_have_text(errors)
    expect(distances.locator(".name").first).to_have_text("1 week")

    rows = card(page, "Known and new").locator("tbody tr")
    expect(rows).to_contain_text(["Known shop", "New shop"])
    expect(rows).to_contain_text([f"{each['score']:#.4g}" for each in forecaster["cases"]])
    expect(page.locator(".verdict")).to_contain_text("the score of repeating the last")
    assert fits_a_phone(page)


def test_each_type_of_column_has_its_effect(page, api, forecaster):
    visit(page, api, "models/forecaster")
    effect = card(page, "A column's effect")
    for column in ("price", "week"):
        page.get_by_label("Effect of").select_option(column)
        expect(effect.get_by_role("img", name=f"by {column}").locator("circle")).to_have_count(25)
        assert fits_a_phone(page)
    page.get_by_label("Effect of").select_option("shop")
    found = api.get("/models/forecaster/effects", column="shop")
    ranked = sorted(zip(found["predictions"], found["values"], strict=True), reverse=True)
    expect(effect.locator(".name")).to_have_text([shop for _, shop in ranked])


def test_an_effect_is_shown_for_any_of_several_classes(page, api):
    table = csv_bytes(big=a > 0, y=np.where(a > 0, "high", np.where(noise > 0, "low", "odd")))
    model = api.train(table, **QUICK)
    visit(page, api, f"models/{model['id']}")
    effect = card(page, "A column's effect")
    for label, likeliest in (("high", "true"), ("low", "false")):
        page.get_by_label("On the chance of").select_option(label)
        expect(effect.locator("h3")).to_have_text(f"Chance of {label}")
        expect(effect.locator(".name").first).to_have_text(likeliest)


def test_segments_come_worst_first_and_their_file_is_not_kept(page, api):
    model = api.train(csv_bytes(a=a, y=3 * a), **QUICK)
    table = csv_bytes(a=noise, shop=SHOPS, late=a > 0, y=3 * noise + np.arange(360) % 4)
    body = {"dataset_id": api.upload(table)["id"], "by": "shop"}
    found = ok(api.http.post(f"/models/{model['id']}/evaluate", json=body))
    datasets = api.get("/datasets", limit=0)["total"]

    visit(page, api, f"models/{model['id']}")
    segments = card(page, "Score by segment")
    choose_file(segments, table)
    expect(segments.locator(".name > bdi")).to_have_text(["All rows", *SHOPS[3::-1]])
    expect(values_of(segments).nth(1)).to_have_text(
        f"{max(each['score'] for each in found['segments']):#.4g}"
    )
    page.get_by_label("Split by").select_option("late")
    expect(segments.locator(".name")).to_have_count(3)
    link(page, "Versions").click()
    eventually(lambda: api.get("/datasets", limit=0)["total"] == datasets)


def test_a_time_axis_has_distinct_ticks_over_any_span(page, api):
    ends = ["2024-01-01T00:00:40", "2024-01-01T09:00:00", "2024-01-03", "2024-02-20", "2024-04-01"]
    ends += ["2025-06-01", "2031-01-01", "2300-01-01", "2024-01-01"]
    call = f"m => {ends}.map(end => m.axisOf('', ['2024-01-01', end]))"
    for axis in module(page, api, "charts/time.js", call):
        (low, high), ticks = axis["domain"], axis["ticks"]
        assert 2 <= len({tick["label"] for tick in ticks}) == len(ticks) <= 6, ticks
        assert all(low <= tick["value"] <= high for tick in ticks)
