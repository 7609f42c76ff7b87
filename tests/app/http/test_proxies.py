import socket
from urllib.parse import urljoin

import pytest

from tests.app.harness import line, ok, refused

PROXY = {"X-Forwarded-For": "203.0.113.9"}


@pytest.mark.parametrize(
    "header", ["Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP"]
)
def test_without_a_key_a_proxied_request_is_refused(api, header):
    refused(api.http.get("/models", headers={header: "127.0.0.1"}), 403, "proxy", "key")


@pytest.mark.parametrize(("headers", "status"), [("Connection: close\r\n", b"403"), ("", b"200")])
def test_a_plain_nginx_is_told_from_an_old_client(api, headers, status):
    with socket.create_connection(("127.0.0.1", api.port), 60) as connection:
        connection.sendall(f"GET /models HTTP/1.0\r\nHost: localhost\r\n{headers}\r\n".encode())
        assert connection.recv(100).split()[1] == status


@pytest.mark.parametrize("prefix", [None, "/ml/", "//elsewhere.example", '/"><p>'])
def test_a_location_keeps_the_proxys_prefix(guarded, prefix):
    headers = PROXY | ({"X-Forwarded-Prefix": prefix} if prefix else {})

    def followed(method, path, **options):
        response = guarded.http.request(method, path, headers=headers, **options)
        return response, urljoin(f"https://shop.example/ml{path}", response.headers["location"])

    response, address = followed("POST", "/datasets", content=line())
    assert address == f"https://shop.example/ml/datasets/{ok(response)['id']}"
    _, address = followed("GET", "/datasets/x/rows/?limit=1")
    assert address == "https://shop.example/ml/datasets/x/rows?limit=1"


def test_the_web_ui_and_openapi_use_a_stated_prefix(guarded):
    headers = {"X-Forwarded-Prefix": "/ml"}
    assert 'src="/ml/static/main.js"' in guarded.http.get("/", headers=headers).text
    assert ok(guarded.http.get("/openapi.json", headers=headers))["servers"] == [{"url": "/ml"}]
    assert 'src="static/main.js"' in guarded.http.get("/", headers=PROXY).text
