"""The web UI behind a proxy that serves it under /ml and nowhere else."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from tests.app.harness import line
from tests.app.samples import API_KEY
from tests.app.web.steps import button, choose_file, link, run_curl, title


@contextmanager
def proxy(service, added, strays):
    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith("/ml"):
                strays.append(self.path)
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            url, headers = service.url + self.path.removeprefix("/ml"), dict(self.headers) | added
            options = {"content": body, "headers": headers, "timeout": 280, "trust_env": False}
            with httpx.stream(self.command, url, **options) as response, suppress(ConnectionError):
                self.send_response_only(response.status_code)
                for name, value in response.headers.items():
                    if name != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                for chunk in response.iter_raw():
                    self.wfile.write(chunk)

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("added", "entry"), [({"X-Forwarded-Prefix": "/ml"}, "/ml"), ({"Via": "1.1 proxy"}, "/ml/")]
)
def test_every_address_keeps_the_prefix(page, guarded, added, entry):
    strays = []
    with proxy(guarded, added, strays) as root:
        page.goto(root + entry)
        page.locator("input[type=password]").fill(API_KEY)
        button(page, "Sign in").click()
        choose_file(page, line())
        page.get_by_label("Method").select_option("Bagging")
        page.get_by_label("Members").fill("3")
        button(page, "Train").click()
        link(page, "Make a prediction").click()
        expect(page.locator(".copyable")).to_contain_text(f"{root}/ml/predict")
        assert run_curl(page, FOLDSTACK_API_KEY=API_KEY)["predictions"]

        link(page, "API").click()
        link(page, "Back to Foldstack").click()
        expect(title(page)).to_be_visible()
    assert strays == []
