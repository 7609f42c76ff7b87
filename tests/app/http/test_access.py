import gzip
import re
import socket

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from pydantic import ValidationError

from foldstack.errors import Forbidden
from foldstack.factory import create_app
from foldstack.http.access import LocalAuthenticator, Role
from foldstack.http.routing import PolicyRoute
from foldstack.services import open_services
from foldstack.settings import MB, Settings
from tests.app.harness import QUICK, ok, refused
from tests.app.samples import API_KEY, PREDICT_KEY, SHOP, bearer, shifted

PROBES = ("/health", "/ready", "/ping", "/v2/health/live", "/v2/health/ready")
OPEN = {("GET", path) for path in (*PROBES, "/", "/static/index.html")}
PREDICTING = (
    "/predict",
    *(f"/models/x/{end}" for end in ("invocations", "schema", "ping", "version")),
)


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """Every method of every route and mount, those that OpenAPI leaves out included."""
    app = create_app(open_services(Settings(data_dir=tmp_path_factory.mktemp("routes"))))
    found = set()
    for route in iter_route_contexts(app.routes):
        path = re.sub(r"{.*?}", "x", route.path) if route.methods else f"{route.path}/index.html"
        found |= {(method, path) for method in route.methods or ["GET"] if method != "HEAD"}
    assert {("DELETE", "/models/x"), ("GET", "/openapi.json"), *OPEN} < found
    return sorted(found)


@pytest.fixture
def stranger(guarded):
    with httpx.Client(base_url=guarded.url, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def model(guarded):
    return guarded.train(shifted(0), name="guarded", **QUICK)


@pytest.mark.parametrize(
    "authorization", [None, "Bearer", "Bearer wrong", f"Bearer {API_KEY[:-1]}", f"Basic {API_KEY}"]
)
def test_every_route_needs_a_key(stranger, calls, authorization):
    headers = {"Authorization": authorization} if authorization else {}
    for method, path in calls:
        reply = stranger.request(method, path, headers=headers)
        if (method, path) in OPEN:
            assert reply.status_code == 200, path
        else:
            refused(reply, 401)
            assert reply.headers["WWW-Authenticate"] == "Bearer"
            assert ("error" in reply.json()) == path.startswith("/v2")


def test_the_predict_key_can_only_predict(stranger, calls, model):
    stranger.headers.update(bearer(PREDICT_KEY))
    for method, path in calls:
        may = path.startswith("/v2") or path in PREDICTING
        status = stranger.request(method, path).status_code
        assert status != 401 and (status == 403) != (may or (method, path) in OPEN), path
    ok(stranger.post("/predict", json={"model": "guarded", "rows": [{"x": 1}]}))


def test_the_open_files_lead_nowhere_else(stranger):
    for path in ("/static/%2e%2e/datasets", "/static/%2e%2e/routes.py", "/health/%2e%2e/models"):
        assert stranger.get(path).status_code in (401, 404)


def test_a_browser_without_a_key_gets_the_page_that_signs_in(stranger):
    reply = stranger.get("/docs", headers={"Accept": "text/html"})
    assert (reply.status_code, reply.text) == (401, stranger.get("/static/docs.html").text)


def test_an_unknown_path_or_method_needs_a_key(stranger):
    refused(stranger.get("/nowhere"), 401)
    refused(stranger.put("/jobs"), 401)


def test_a_route_must_declare_its_access():
    with pytest.raises(TypeError, match="Policy"):
        PolicyRoute("/new", lambda: None)


def test_keys_are_never_logged(guarded):
    guarded.http.get("/models", params={"key": API_KEY}, headers=bearer(PREDICT_KEY))
    guarded.get("/models")
    assert "/models" in guarded.log()
    assert API_KEY not in guarded.log() and PREDICT_KEY not in guarded.log()


def test_keys_that_would_guard_nothing_are_refused():
    with pytest.raises(ValidationError, match="blank"):
        Settings(api_key="\n")
    with pytest.raises(ValidationError, match="same"):
        Settings(api_key="twin", predict_key="twin")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "127.0.0.1.shop.example"},
        {"Host": "localhost.shop.example:8000", "Origin": "http://localhost.shop.example:8000"},
        {"Host": "["},
        {"Origin": SHOP},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
    ids=str,
)
def test_without_a_key_no_route_answers_a_foreign_page(api, calls, headers):
    for method, path in calls:
        refused(api.http.request(method, path, headers=headers), 403)


def test_without_a_key_local_clients_and_links_work(api):
    for host in (f"127.0.0.1:{api.port}", "LOCALHOST:9000", "[::1]:9000", "localhost"):
        ok(api.http.get("/models", headers={"Host": host, "Origin": f"http://{host}"}))
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert api.http.get("/", headers=link).is_success


def test_without_a_key_only_listed_origins_pass():
    guard = LocalAuthenticator([SHOP])
    assert guard.caller_of({b"host": b"localhost", b"origin": SHOP.encode()}).role == Role.ADMIN
    with pytest.raises(Forbidden):
        guard.caller_of({b"host": b"localhost", b"origin": SHOP.encode() + b":8443"})


def test_cors(stranger, model):
    wish = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    allowed = stranger.options("/predict", headers={"Origin": SHOP, **wish})
    assert allowed.is_success and allowed.headers["Access-Control-Allow-Origin"] == SHOP
    refused(stranger.options("/predict", headers={"Origin": "null", **wish}), 403, "CORS_ORIGINS")

    body = {"model": "guarded", "rows": [{"x": 1}]}
    for key, status in ((PREDICT_KEY, 200), ("wrong", 401)):
        reply = stranger.post("/predict", json=body, headers={"Origin": SHOP, **bearer(key)})
        assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (status, SHOP)
    other = stranger.get("/models", headers={"Origin": "null", **bearer(API_KEY)})
    assert "Access-Control-Allow-Origin" not in other.headers


def test_with_a_key_any_host_works(guarded):
    ok(guarded.http.get("/models", headers={"Host": "models.example"}))


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "megabytes", "setting"),
    [
        ("/datasets", 1, "MAX_UPLOAD_MB"),
        ("/predict?model=guarded", 1, "MAX_UPLOAD_MB"),
        ("/predict", 0.25, "MAX_JSON_MB"),
        ("/v2/models/guarded/infer", 0.25, "MAX_JSON_MB"),
        ("/jobs", 0.25, "MAX_JSON_MB"),
    ],
)
def test_body_limits(guarded, model, path, megabytes, setting, chunked):
    def send(size):
        body = b" " * size
        return guarded.http.post(path, content=iter([body[:99], body[99:]]) if chunked else body)

    refused(send(int(megabytes * MB) + 1), 413, setting)
    refused(send(int(megabytes * MB)), 422)


def test_a_stated_length_is_refused_unread(guarded):
    head = f"POST /datasets HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {API_KEY}\r\n"
    with socket.create_connection(("127.0.0.1", guarded.port), 60) as connection:
        connection.sendall(f"{head}Content-Length: {10**12}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_the_limit_holds_after_unpacking(guarded):
    content, headers = gzip.compress(b" " * MB), {"Content-Encoding": "gzip"}
    refused(guarded.http.post("/predict", content=content, headers=headers), 413)


def test_rows_a_request(guarded, model):
    assert len(guarded.predict(model, *[{"x": 1}] * 50)) == 50
    refused(guarded.ask(model, *[{"x": 1}] * 51), 422, "51", "50", "file")
    refused(guarded.http.post("/models/guarded/invocations", json={"inputs": [1] * 51}), 422, "50")
