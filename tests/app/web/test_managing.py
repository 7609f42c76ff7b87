"""Keys, and importing a model."""

from playwright.sync_api import expect

from tests.app.harness import QUICK, eventually, line
from tests.app.samples import API_KEY, bearer
from tests.app.web.steps import button, card, choose_file, fits_a_phone, link, title, visit


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_a_key_is_made_shown_once_and_revoked(page, guarded):
    def status(key):
        return guarded.http.get("/models", headers=bearer(key)).status_code

    name = "<i>analyst</i>"
    visit(page, guarded, "keys")
    sign_in(page, API_KEY)
    page.get_by_label("Who will use it").fill(name)
    page.get_by_label("Role").select_option("Read")
    button(page, "Make the key").click()
    key = page.locator(".copyable pre").text_content()
    expect(card(page, "Keys in use")).to_contain_text(f"{name}Read")
    assert fits_a_phone(page)
    eventually(lambda: status(key) == 200)

    button(page, "Sign out").click()
    sign_in(page, key)
    expect(title(page)).to_have_text("Not allowed")
    button(page, "Sign out").click()
    sign_in(page, API_KEY)
    button(page, f"Revoke {name}").click()
    assert key not in page.content()
    button(page.get_by_role("dialog"), "Revoke").click()
    expect(card(page, "Keys in use")).not_to_contain_text(name)
    assert status(key) == 401


def test_a_downloaded_model_is_imported(page, api):
    model = api.train(line(), **QUICK)
    file = api.http.get(f"/models/{model['id']}/download").content
    visit(page, api, "models")
    link(page, "Import a model").click()
    expect(title(page)).to_have_text("Import a model")
    choose_file(page, line())
    expect(page.get_by_role("alert")).to_contain_text("model")
    expect(page.get_by_text("How to read this file")).to_have_count(0)

    choose_file(page, file, "brought in-3 (1).joblib")
    expect(title(page)).to_have_text("brought in Version 1 Live")
    assert api.predict("brought in", {"x": 7}) == api.predict(model, {"x": 7})

    page.go_back()
    page.get_by_label("Model name").fill("a/b")
    choose_file(page, file)
    expect(page.get_by_role("alert")).to_contain_text("“Model name”")
    page.get_by_label("Model name").fill("brought in")
    choose_file(page, file)
    expect(title(page)).to_have_text("brought in Version 2 Not live")
