import json

import httpx

from tests.app.harness import QUICK, eventually, ok
from tests.app.samples import API_KEY, bearer, shifted


def test_metrics_add_up_over_processes(guarded):
    guarded.train(shifted(0), name="counted", **QUICK)
    requests = "foldstack_request_duration_seconds_count"
    route = {"route": "/models/{ref}/invocations", "method": "POST", "status": "200"}
    before, sent, processes = guarded.metric(requests, **route), [], set()

    def ask_on_a_new_connection():
        url, body = f"{guarded.url}/models/counted/invocations", {"inputs": [1, 2, 3]}
        sent.append(httpx.post(url, json=body, headers=bearer(API_KEY), trust_env=False))
        processes.add(sent[-1].headers["X-Request-ID"].partition("-")[0])
        return len(processes) == 2

    eventually(ask_on_a_new_connection)
    ok(guarded.http.post("/predict?model=counted", content=shifted(0)))
    eventually(lambda: guarded.metric(requests, **route) == before + len(sent), 30)
    rows = guarded.metric("foldstack_predicted_rows_total", model="counted", version="1")
    assert rows == 3 * len(sent) + 60
    succeeded = guarded.get("/jobs", status="succeeded")["total"]
    assert guarded.metric("foldstack_jobs", status="succeeded") == succeeded


def test_clients_cannot_add_series(api):
    api.http.request("PURGE", "/no-such-path")
    text = api.http.get("/metrics").text
    assert "no-such-path" not in text and "PURGE" not in text and 'route="other"' in text


def test_a_request_is_logged_under_its_id(api):
    reply = api.http.get("/models/none", headers={"X-Request-ID": "trace-17"})
    assert reply.headers["X-Request-ID"] == "trace-17"
    [line] = eventually(lambda: [x for x in api.log().splitlines() if "trace-17" in x], 30)
    expected = {"request_id": "trace-17", "method": "GET", "path": "/models/none", "status": 404}
    assert expected.items() <= json.loads(line).items()


def test_an_unusable_id_is_replaced(api):
    replies = [api.http.get("/health", headers={"X-Request-ID": 'a "b"'}) for _ in range(2)]
    ids = {reply.headers["X-Request-ID"] for reply in replies}
    assert len(ids) == 2 and 'a "b"' not in ids
