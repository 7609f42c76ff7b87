"""The main journey in a stock Firefox, which Selenium can drive and Playwright cannot."""

import csv
import shutil

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.app.harness import eventually, ok
from tests.app.web.conftest import CHURN, PATIENCE_MS


@pytest.fixture
def firefox(tmp_path):
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    if not binary or not (driver := shutil.which("geckodriver")):
        pytest.skip("This test needs Firefox and `geckodriver` on PATH.")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = binary, True
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)  # Save to the folder below.
    options.set_preference("browser.download.dir", str(tmp_path))
    errors = []
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.implicitly_wait(PATIENCE_MS / 1000)
        browser.script.add_javascript_error_handler(errors.append)
        yield browser
    assert errors == []


def test_from_a_spreadsheet_to_a_prediction(firefox, api, churn, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def field(label):
        return firefox.find_element(By.XPATH, f"//label[span='{label}']/*[2]")

    def shows(selector, text):
        wait = WebDriverWait(firefox, PATIENCE_MS / 1000, 0.1, [StaleElementReferenceException])
        wait.until(lambda _: text in find(selector).text)

    firefox.get(api.url)
    find("input[type=file]").send_keys(str(CHURN))
    field("Model name").send_keys("firefox")
    find("[aria-label='Use monthly_fee']").click()
    Select(find("[aria-label='Type of support_calls']")).select_by_visible_text("Category")
    shows(".facts", "support_calls as Category")
    firefox.refresh()
    Select(field("Method")).select_by_visible_text("Bagging")
    field("Members").send_keys("10")
    find(".training .primary").click()

    shows("h1", "firefox Version 1 Live")
    model = api.get("/models/firefox")
    types = {feature["name"]: feature["type"] for feature in model["features"]}
    assert types["support_calls"] == "category" and "monthly_fee" not in types
    shows(".verdict .big", f"{model['score']:.4f}")

    firefox.find_element(By.LINK_TEXT, "Make a prediction").click()
    field("tenure").clear()
    field("tenure").send_keys("2")
    shows(".copyable", '"tenure":2,')
    row = {feature["name"]: feature["example"] for feature in model["features"]} | {"tenure": 2}
    shows(".answer", f"{max(ok(api.ask(model, row))['probabilities'][0]):.1%}")

    find("input[type=file]").send_keys(str(CHURN))
    expected = ok(api.http.post("/predict?model=firefox", content=churn))["predictions"]
    saved = tmp_path / "churn-predictions.csv"
    eventually(lambda: saved.exists() and saved.read_text().count("\n") > len(expected))
    assert [row["prediction"] for row in csv.DictReader(saved.read_text().splitlines())] == expected
