"""The training form, and what the report then says of its choices."""

from datetime import date, timedelta

import numpy as np
from playwright.sync_api import expect

from tests.app.harness import ENDLESS, QUICK, csv_bytes, line, ok
from tests.app.web.steps import (
    button,
    card,
    link,
    open_dataset,
    shown,
    title,
    train_quickly,
    unfold,
    visit,
)

a, b, noise = np.random.default_rng(0).normal(size=(3, 300)).round(2)
outcome = np.where(a + noise > 0, "bad", "good")
LEAKY = csv_bytes(a=a, written_off=outcome == "bad", b=b, outcome=outcome)
SALES = csv_bytes(
    week=[date(2022, 1, 3) + timedelta(weeks=row // 3) for row in range(300)],
    shop=["Ayr", "Bath", "Cork"] * 100,
    offer=(b > 0).astype(int),
    sales=(50 + 20 * (np.arange(300) % 3) + 5 * a).round(1),
)


def roles(page):
    rows = card(page, "Columns").locator("tbody tr")
    return [" ".join(row.split()) for row in rows.all_inner_texts()]


def test_files_of_one_date_make_two_models_and_a_taken_name_is_said(page, api):
    for stem in ("clinic north", "loans", "ग्राहक सूची"):
        open_dataset(page, api, line(), f"{stem} 2024-03-01.csv")
        train_quickly(page)
        expect(title(page)).to_have_text(f"{stem.replace(' ', '-')}-2024-03-01-y Version 1 Live")
    page.go_back()
    expect(link(page, "This name is taken")).to_be_visible()
    page.get_by_label("Model name").fill("not yet used")
    expect(link(page, "This name is taken")).to_have_count(0)


def test_choices_outlast_a_reload(page, api):
    open_dataset(page, api, SALES)
    page.get_by_label("Use shop").uncheck()
    page.get_by_label("Target column").select_option("offer")
    unfold(page, "Time and groups")
    page.get_by_label("Time column").select_option("week")
    page.reload()
    expect(page.get_by_label("Use shop")).not_to_be_checked()
    expect(page.get_by_label("Target column")).to_have_value("offer")
    expect(page.get_by_label("Time column")).to_be_visible()
    expect(page.get_by_label("Time column")).to_have_value("week")


def test_a_wrong_value_in_a_closed_section_is_shown(page, api):
    open_dataset(page, api, line())
    unfold(page, "More options")
    page.get_by_label("Seconds allowed").fill("0")
    unfold(page, "More options")
    button(page, "Train").click()
    expect(page.get_by_role("alert")).to_contain_text("Seconds allowed")
    expect(page.get_by_label("Seconds allowed")).to_be_focused()


def test_what_was_found_can_be_changed_and_the_report_lists_the_roles(page, api):
    open_dataset(page, api, SALES)
    found = page.locator(".found")
    expect(found).to_have_text(
        "week orders the rows in time. There is a series for each shop. "
        "It will be tested 8 weeks ahead."
    )
    unfold(page, "Time and groups")
    page.get_by_label("Hold out rows at random").check()
    expect(found).to_be_hidden()
    page.get_by_label("Hold out rows at random").uncheck()
    page.get_by_label("Steps ahead").fill("4")
    expect(found).to_contain_text("4 weeks ahead")
    page.get_by_label("Series or group column").select_option("shop")
    expect(page.get_by_label("Time column")).to_have_value("week")
    page.get_by_label("Type of offer").select_option("Category")
    expect(page.locator(".facts")).to_contain_text("offer as Category")
    train_quickly(page)
    assert shown(page, api)["structure"]["horizon"] == 4
    assert roles(page) == [
        "sales Number Target",
        "week Date Time",
        "shop Category Series",
        "offer Category Feature",
    ]


def test_a_quantile_an_exposure_and_a_direction_reach_the_model(page, api):
    years = 1 + np.abs(b)
    open_dataset(page, api, csv_bytes(a=a, years=years, cost=years * np.exp(noise - a)))
    unfold(page, "More options")
    page.get_by_label("Quantile").fill("0.9")
    page.get_by_label("Exposure column").select_option("years")
    page.get_by_label("One-way column 1").select_option("a")
    page.get_by_label("Effect of a").select_option("Only lowers it")
    train_quickly(page)
    model = shown(page, api)
    assert (model["quantile"], model["exposure"]) == (0.9, "years")
    assert roles(page)[1:] == ["years Number Exposure", "a Number Feature Only lowers it"]


def test_costs_set_a_threshold_that_the_prediction_shows(page, api):
    open_dataset(page, api, csv_bytes(a=a, outcome=outcome), "costs.csv")
    unfold(page, "More options")
    page.get_by_label("Class of interest").fill("bad")
    page.get_by_label("False alarm").fill("1")
    button(page, "Train").click()
    expect(page.get_by_role("alert")).to_have_text("“Missed case” is required.")
    page.get_by_label("Missed case").fill("3")
    train_quickly(page)
    link(page, "Predict").click()
    expect(page.locator(".answer")).to_contain_text("answers bad above a threshold of 25.0%")


def test_following_a_leak_warning_leads_to_replacing_the_live_version(page, api):
    model = api.train(LEAKY, "outcome", name="leaky", metric="f1", **QUICK)
    visit(page, api, f"models/{model['id']}")
    expect(page.get_by_label("Warnings")).to_contain_text("untick it and train again")
    assert "E\u2212" not in page.locator("main").inner_text()
    button(page, "Train again without written_off").click()
    expect(page.get_by_label("Use written_off")).not_to_be_checked()
    expect(page.get_by_label("Metric")).to_have_value("F1")
    train_quickly(page)
    assert "written_off \u2013 Left out It was unticked." in roles(page)
    expect(page.locator("main")).to_contain_text(
        "Version 1 is still live, and it relies on written_off"
    )
    button(page, "Promote this version").click()
    expect(title(page)).to_have_text("leaky Version 2 Live")


def test_the_start_page_and_the_jobs_list_follow_a_job(page, api, churn):
    job = ok(api.submit(api.upload(churn), "churned", name="followed", **ENDLESS))
    jobs = page.context.new_page()
    try:
        visit(page, api)
        visit(jobs, api, "jobs")
        expect(card(page, "Training now")).to_contain_text("followed")
        expect(jobs.locator("tr", has_text="followed")).to_contain_text("Running")
    finally:
        api.http.post(f"/jobs/{job['id']}/cancel")
    expect(link(page, "followed")).to_have_count(0)
    expect(jobs.locator("tr", has_text="followed")).to_contain_text("Cancelled")
