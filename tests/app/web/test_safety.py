"""Users' text stays text, and a key guards all but the empty shell."""

import pytest
from playwright.sync_api import expect

from tests.app.harness import QUICK, Service, csv_bytes, line
from tests.app.web.steps import button, card, choose_file, link, run_curl, title, visit

NAMES = ["<img src=x>", 'it\'s "$(echo no)" `x` \\ !', "__proto__", "שלום", "a" * 300]
VALUES = ["O'Brien", "<i>x</i>", "'; echo no; '", "$HOME\\"]
KEY, PREDICT_KEY = "a-key-for-the-page-tests", "a-key-that-only-predicts"


def test_names_and_values_stay_text_on_the_page_and_in_its_curl(page, api):
    columns = {name: (VALUES * 30)[i : i + 100] for i, name in enumerate(NAMES)}
    table = csv_bytes(**columns, y=["<script>", "<u>"] * 50)
    model = api.train(api.upload(table, "<hr>.csv"), name="odd names", **QUICK)
    page.set_viewport_size({"width": 360, "height": 740})

    dataset = f"datasets/{model['dataset_id']}"
    for route in (dataset, "models/odd names", "models/odd names/predict"):
        visit(page, api, route)
        page.reload()
        for name in NAMES:
            expect(page.locator("main")).to_contain_text(name)
        assert not page.locator("main :is(img, script, hr), main :is(td, bdi) :is(i, u)").count()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    for value in VALUES:
        page.get_by_label(NAMES[1]).select_option(label=value)
        expect(page.locator(".answer")).not_to_have_attribute("aria-busy", "true")
        reply = run_curl(page)
        assert reply["warnings"] == []  # a mangled value would be an unseen category
        assert list(reply["explanations"][0]["contributions"]) == NAMES


def test_long_codes_are_not_rounded(page, api):
    codes = [2**62 + 1, 2**62 + 2]
    model = api.train(csv_bytes(code=codes * 30, y=["a", "b"] * 30), categorical=["code"], **QUICK)
    visit(page, api, f"models/{model['id']}/predict")
    for code, label in zip(codes, "ab", strict=True):
        page.get_by_label("code").select_option(str(code))
        expect(page.locator(".answer .big")).to_have_text(label)


@pytest.mark.parametrize("path", ["/", "/docs", "/static/main.js"])
def test_the_policy_allows_nothing_inline_or_foreign(api, path):
    reply = api.http.get(path)
    policy = dict(p.split(maxsplit=1) for p in reply.headers["content-security-policy"].split("; "))
    assert reply.status_code == 200
    assert policy["default-src"] == "'none'"
    assert policy.pop("img-src") == ("'self' data:" if path == "/docs" else "'self'")
    assert set(policy.values()) <= {"'none'", "'self'", "'script'"}


@pytest.mark.parametrize("route", ["nowhere", "models/none", "jobs/none", "datasets/none"])
def test_a_dead_link_says_so(page, api, route):
    visit(page, api, route)
    expect(title(page)).to_have_text("Not found")


def try_listing_jobs(page):
    operation = page.locator("#operations-jobs-list_jobs")
    operation.locator(".opblock-summary-control").click()
    button(operation, "Try it out").click()
    button(operation, "Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"total"')


def test_swagger_ui_lists_every_endpoint_and_can_send_a_request(page, api):
    paths = api.get("/openapi.json")["paths"]
    page.goto(f"{api.url}/docs")
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    try_listing_jobs(page)


def test_with_a_key_the_page_signs_in_and_out(page, tmp_path):
    with Service(tmp_path / "data", api_key=KEY, predict_key=PREDICT_KEY) as service:
        page.goto(f"{service.url}/docs")
        for key, refusal in (
            ("wrong", "not this"),
            (PREDICT_KEY, "only predict"),
            ("é→", "not this"),
        ):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text(refusal)
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")
        try_listing_jobs(page)
        assert KEY not in page.content()

        link(page, "Back to Foldstack").click()
        link(page, "Models").click()
        expect(title(page)).to_have_text("No models yet")
        link(page, "Upload a table").click()
        choose_file(page, line())
        page.get_by_label("Method").select_option("Bagging")
        button(page, "Train").click()
        with page.expect_download() as download:
            button(page, "Held-out predictions").click()
        assert len(download.value.path().read_text().splitlines()) == 101
        link(page, "Predict").click()
        page.reload()
        assert len(run_curl(page, FOLDSTACK_API_KEY=KEY)["predictions"]) == 1
        assert KEY not in page.content() + page.url

        button(page, "Sign out").click()
        expect(title(page)).to_have_text("Sign in")
        page.reload()
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")
        expect(card(page, "One row")).to_be_visible()

    link(page, "Jobs").click()
    expect(title(page)).to_have_text("No answer")
