"""What a visitor does, by the words on the page."""

import json
import subprocess
from urllib.parse import quote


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


def shown_dataset(page, service):
    return service.get(page.url.partition("#")[2])


def run_curl(page, **variables):
    """Paste the command that the page offers into a shell, and return the reply."""
    command = page.locator(".copyable pre").text_content()
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", **variables}
    done = subprocess.run(["sh", "-c", command], env=environment, capture_output=True, check=True)
    return json.loads(done.stdout)
