"""Correcting how a file was read."""

import re

from playwright.sync_api import expect

from tests.app.harness import QUICK, csv_bytes, line, ok
from tests.app.web.steps import (
    button,
    card,
    choose_file,
    link,
    open_dataset,
    shown,
    title,
    unfold,
    visit,
    workbook,
)

PLAIN = [("c", "d"), (1, 2), (3, 4), (5, 7)]
AMBIGUOUS = [("day", "y"), ("01/02/2024", 1), ("03/04/2024", 2), ("05/06/2024", 4)]
BOTH_ORDERS = [("when", "y"), ("25/02/2024", 1), ("03/24/2024", 2), ("05/06/2024", 4)]


def rereads(page, step):
    """Take a step that makes a new dataset, and wait until the page shows it."""
    expect(card(page, "Columns")).to_be_visible()
    before = page.url
    step()
    expect(page).not_to_have_url(before)
    expect(page.locator("[aria-busy], [inert]")).to_have_count(0)


def correct(page, column, kind):
    rereads(page, lambda: page.get_by_label(f"Type of {column}").select_option(kind))


def test_a_correction_keeps_a_dataset_that_was_trained_on_elsewhere(page, api):
    visit(page, api)
    choose_file(page, line(), "shared.csv")
    expect(title(page)).to_have_text("shared.csv")
    first = shown(page, api)
    api.train(first, **QUICK)
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        correct(page, "x", "Category")
    assert api.get(f"/datasets/{first['id']}") == first


def test_a_correction_outlasts_naming_the_same_header(page, api):
    open_dataset(page, api, line())
    correct(page, "x", "Category")
    unfold(page, "How the file was read")
    page.get_by_label("First row").select_option("Column names")
    rereads(page, button(page, "Read it again").click)
    expect(page.get_by_label("Type of x")).to_have_value("Category")


def test_two_corrected_copies_are_told_apart(page, api):
    dataset = api.upload(line(), "twins.csv")
    for kind in ("category", "text"):
        ok(api.http.post(f"/datasets/{dataset['id']}/reread", json={"types": {"x": kind}}))
    visit(page, api, "datasets")
    copies = page.locator("tr", has_text="twins.csv").locator("small")
    expect(copies).to_have_text(["x as Text", "x as Category", ""])


def test_a_deleted_dataset_says_so(page, api):
    model = api.train(line(), **QUICK)
    ok(api.http.delete(f"/datasets/{model['dataset_id']}"))
    visit(page, api, f"models/{model['id']}")
    link(page, "this dataset").click()
    expect(title(page)).to_have_text("Deleted")


def test_another_sheet_can_be_chosen_after_a_refusal(page, api):
    visit(page, api)
    choose_file(page, workbook(Messy=BOTH_ORDERS, Clean=PLAIN), "book.xlsx")
    expect(page.get_by_role("alert")).to_contain_text("Sheet 'Messy'")
    expect(button(page, "Read when as Category")).to_be_visible()
    unfold(page, "How to read this file")
    page.get_by_label("Sheet", exact=True).fill("Clean")
    button(page, "Read it again").click()
    expect(page.get_by_label("Target column")).to_have_value("d")


def test_each_sheet_gets_its_own_question_about_dates(page, api):
    visit(page, api)
    choose_file(page, workbook(London=AMBIGUOUS, Boston=AMBIGUOUS), "book.xlsx")
    button(page, "Day first: 31/01/2024").click()
    expect(card(page, "First rows")).to_contain_text("2024-02-01")
    button(page, "Read sheet Boston").click()
    expect(page.get_by_role("alert")).to_have_text(re.compile("^Sheet 'Boston': .* say which"))
    button(page, "Month first: 01/31/2024").click()
    expect(card(page, "First rows")).to_contain_text("2024-01-02")
    assert shown(page, api)["options"]["sheet"] == "Boston"


def test_a_warning_has_a_button_for_its_fix(page, api):
    hours = [9999 if row % 10 == 0 else 20 + row % 23 for row in range(300)]
    open_dataset(page, api, csv_bytes(hours=hours, y=range(300)))
    expect(page.get_by_label("Warnings")).to_contain_text("set “Missing values”")
    rereads(page, button(page, "Take as missing").click)
    assert shown(page, api)["columns"][0]["missing"] == 30


def test_an_upload_that_was_not_sent_can_be_tried_again(page, api):
    visit(page, api)
    page.route("**/datasets?*", lambda route: route.abort(), times=1)
    choose_file(page, line(), "again.csv")
    button(page, "Try again").click()
    expect(title(page)).to_have_text("again.csv")
