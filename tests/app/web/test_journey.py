"""From a spreadsheet to a prediction, and on to the next version."""

import csv
import io
import re

from playwright.sync_api import expect

from tests.app.harness import ENDLESS, QUICK, csv_bytes, eventually, line, ok
from tests.app.web.steps import (
    button,
    card,
    choose_file,
    link,
    run_curl,
    shown,
    title,
    visit,
)


def test_from_a_spreadsheet_to_a_prediction(page, api, churn):
    visit(page, api)
    choose_file(page, churn, "customers.csv")
    expect(title(page)).to_have_text("customers.csv")
    expect(page.get_by_label("Target column")).to_have_value("churned")
    first_reading = shown(page, api)

    page.get_by_label("Model name").fill("journey")
    page.get_by_label("Use monthly_fee").uncheck()
    page.get_by_label("Type of support_calls").select_option("Category")
    expect(page).not_to_have_url(re.compile(first_reading["id"]))
    expect(page.locator("[aria-busy]")).to_have_count(0)
    eventually(lambda: api.http.get(f"/datasets/{first_reading['id']}").status_code == 404)
    page.get_by_label("Method").select_option("Bagging")
    page.get_by_label("Members").fill("10")
    button(page, "Train").click()

    expect(title(page)).to_have_text("journey Version 1 Live")
    model = api.get("/models/journey")
    types = {feature["name"]: feature["type"] for feature in model["features"]}
    assert types["support_calls"] == "category" and "monthly_fee" not in types
    expect(page.locator(".verdict .big")).to_have_text(f"{model['score']:.4f}")
    expect(card(page, "Members and the ensemble").locator("tbody tr")).to_have_count(11)
    counts = [str(count) for row in model["confusion"] for count in row]
    expect(page.locator(".confusion :is(.right, .wrong)")).to_have_text(counts)

    link(page, "Make a prediction").click()
    card(page, "One row").get_by_label("tenure").fill("2")
    page.get_by_label("autopay").select_option("false")
    expect(page.locator(".copyable")).to_contain_text(re.compile('"tenure":2,.*"autopay":false'))
    reply = run_curl(page)
    expect(page.locator(".answer .big")).to_have_text(reply["predictions"][0])
    expect(page.locator(".answer")).to_contain_text(f"{max(reply['probabilities'][0]):.1%}")

    with page.expect_download() as download:
        choose_file(page, churn, "customers.csv")
    assert download.value.suggested_filename == "customers-predictions.csv"
    scored = list(csv.DictReader(io.StringIO(download.value.path().read_text())))
    direct = ok(api.http.post("/predict?model=journey", content=churn))
    assert [row["prediction"] for row in scored] == direct["predictions"]

    page.go_back()
    expect(page.locator(".verdict")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Model name")).to_have_value("journey")
    page.reload()
    expect(page.get_by_label("Type of support_calls")).to_have_value("Category")


def test_the_journey_by_keyboard_alone(page, api):
    def tab_to(control):
        expect(control).to_be_attached()
        for _ in range(20):
            page.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return
        raise AssertionError(f"Tab never reaches {control}")

    with page.expect_file_chooser() as chooser:
        visit(page, api)
        tab_to(page.locator("input[type=file]"))
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "keys.csv", "mimeType": "text/csv", "buffer": line()})
    tab_to(page.get_by_label("Method"))
    page.keyboard.press("ArrowDown")
    tab_to(button(page, "Train"))
    page.keyboard.press("Enter")
    tab_to(link(page, "Make a prediction"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("x", exact=True))
    page.keyboard.type("20")
    expect(page.locator(".copyable")).to_contain_text('"x":20}')
    assert abs(float(page.locator(".answer .big").text_content()) - 40.5) < 2


def test_a_dropped_file_with_ambiguous_dates_is_settled_in_one_click(page, api):
    table = csv_bytes(day=["01/02/2024", "03/04/2024", "05/06/2024"], y=[1, 2, 3]).decode()
    visit(page, api)
    dropped = page.evaluate_handle(
        "t => { const d = new DataTransfer(); d.items.add(new File([t], 'd.csv')); return d }",
        table,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("'day'")
    button(page, "Day first: 31/01/2024").click()
    expect(card(page, "First rows")).to_contain_text("2024-02-01")


def test_refusals_are_shown_where_they_arise(page, api):
    visit(page, api)
    choose_file(page, b"")
    expect(page.get_by_role("alert")).to_contain_text("empty")
    choose_file(page, csv_bytes(word=["ash", "elm"] * 20, y=[1] * 40))
    page.get_by_label("Type of word").select_option("Number")
    expect(card(page, "Columns").get_by_role("alert")).to_contain_text("'word'")
    expect(page.get_by_label("Type of word")).to_have_value("Category")
    button(page, "Train").click()
    expect(page.locator(".training").get_by_role("alert")).to_contain_text("'y'")


def test_members_arrive_until_the_job_is_cancelled(page, api, churn):
    job = ok(api.submit(api.upload(churn), "churned", **ENDLESS))
    try:
        visit(page, api, f"jobs/{job['id']}")
        expect(card(page, "Members")).to_contain_text("ROC AUC")
        button(page, "Cancel").click()
        expect(page.get_by_text("The training was cancelled")).to_be_visible()
        assert api.get(f"/jobs/{job['id']}")["status"] == "cancelled"
    finally:
        api.http.post(f"/jobs/{job['id']}/cancel")


def test_a_job_that_has_succeeded_leads_to_its_model(page, api):
    model = api.train(line(), **QUICK)
    visit(page, api, f"jobs/{model['job_id']}")
    expect(title(page)).to_have_text(f"{model['name']} Version 1 Live")


def test_a_failed_job_gives_its_cause(page, api):
    dataset = api.upload(csv_bytes(p=range(40), y=["a", "b"] * 20))
    members = [{"learner": "column", "columns": ["p"]}]
    job = ok(api.submit(dataset, method="blend", members=members))
    visit(page, api, f"jobs/{job['id']}")
    expect(page.get_by_role("alert")).to_have_text(api.finish(job)["error"])


def test_versions_are_made_compared_promoted_and_deleted(page, api):
    api.train(line(), name="weekly", **QUICK)
    visit(page, api, "models/weekly/versions")
    choose_file(card(page, "Retrain"), line(200))
    expect(title(page)).to_have_text("weekly Version 2 Not live")

    link(page, "Versions").click()
    datasets = api.get("/datasets", limit=0)["total"]
    choose_file(card(page, "Compare on new rows"), line(250))
    expect(card(page, "Compare on new rows")).to_contain_text("50 rows that neither trained on")
    assert api.get("/datasets", limit=0)["total"] == datasets

    button(page, "Promote version 2").click()
    expect(title(page)).to_have_text("weekly Version 2 Live")
    button(page, "Delete version 1").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(link(page, "Version 1")).to_have_count(0)
    assert [each["version"] for each in api.get("/models", name="weekly")["items"]] == [2]


def test_retraining_asks_before_using_a_doubtful_reading(page, api):
    api.train(line(), name="doubtful", **QUICK)
    visit(page, api, "models/doubtful/versions")
    choose_file(card(page, "Retrain"), csv_bytes(x=[*range(200), "oops"], y=range(201)))
    expect(page.get_by_role("dialog")).to_contain_text("'oops'")
    button(page, "Leave it").click()
    expect(page.get_by_text("How to read this file")).to_be_visible()
    assert [job["name"] for job in api.get("/jobs")["items"]].count("doubtful") == 1


def test_promoting_a_version_that_needs_more_columns_asks_first(page, api):
    api.train(line(), name="grown", **QUICK)
    api.train(csv_bytes(x=range(50), extra=[0, 1] * 25, y=range(50)), name="grown", **QUICK)
    visit(page, api, "models/grown@2/versions")
    button(page, "Promote version 2").click()
    expect(page.get_by_role("dialog")).to_contain_text("'extra'")
    assert api.get("/models/grown")["version"] == 1
    button(page.get_by_role("dialog"), "Promote").click()
    expect(title(page)).to_have_text("grown Version 2 Live")
