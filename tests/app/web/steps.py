"""What a visitor does, by the words on the page."""

import io
import json
import subprocess
from urllib.parse import quote

import openpyxl


def visit(page, service, route=""):
    page.goto(f"{service.url}/#/{quote(route, safe='/@?=')}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def title(page):
    return page.get_by_role("heading", level=1)


def card(page, heading):
    return page.locator(".card", has=page.get_by_role("heading", name=heading, exact=True))


def choose_file(place, content, name="table.csv"):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    place.locator("input[type=file]").set_input_files(file)


def shown(page, service):
    """The dataset or the model that the page shows."""
    return service.get(page.url.partition("#")[2])


def fits_a_phone(page):
    """Whether the page has nothing to scroll sideways to, and no value that failed to format."""
    page.set_viewport_size({"width": 360, "height": 740})
    drawn = page.locator("main").inner_html()
    is_whole = not any(word in drawn for word in ("NaN", "undefined", "Infinity", "[object"))
    return is_whole and page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def open_dataset(page, service, content, name="table.csv"):
    dataset = service.upload(content, name)
    visit(page, service, f"datasets/{dataset['id']}")
    return dataset


def unfold(page, summary):
    page.locator("summary", has_text=summary).click()


def train_quickly(page):
    page.get_by_label("Method").select_option("Bagging")
    page.get_by_label("Members").fill("5")
    button(page, "Train").click()
    page.locator(".verdict").wait_for()


def module(page, api, path, call):
    visit(page, api)
    return page.evaluate(f"import('/static/{path}').then({call})")


def run_curl(page, **variables):
    """Paste the command that the page offers into a shell, and return the reply."""
    command = page.locator(".copyable pre").text_content()
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", **variables}
    done = subprocess.run(["sh", "-c", command], env=environment, capture_output=True, check=True)
    return json.loads(done.stdout)
