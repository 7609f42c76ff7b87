import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.app.harness import ENDLESS, QUICK, eventually, is_alive, line, ok, refused


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(line())


def events_of(api, job, **headers):
    reply = api.http.get(f"/jobs/{job['id']}/events", headers=headers)
    assert reply.headers["content-type"].startswith("text/event-stream")
    blocks = [block for block in reply.text.split("\n\n") if block.startswith("event")]
    events = [dict(row.split(": ", 1) for row in block.splitlines()) for block in blocks]
    return [event | {"data": json.loads(event["data"])} for event in events]


def test_one_call_can_submit_and_wait(api, dataset):
    body = json.dumps({"dataset_id": dataset["id"], "target": "y", **QUICK})
    curl = {"content-type": "application/x-www-form-urlencoded"}
    reply = api.http.post("/jobs", params={"wait": 280}, content=body, headers=curl)
    job = ok(reply)
    assert reply.status_code == 202
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1.0, None)
    assert api.get(reply.headers["location"]) == job == api.get("/jobs", limit=1)["items"][0]
    assert api.predict(job["model_id"], {"x": 50}) == pytest.approx([100.5], abs=5)
    refused(api.http.post(f"/jobs/{job['id']}/cancel"), 409, "succeeded")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"target": "price"}, ["price"]),
        ({"n_membres": 5}, ["n_membres"]),
        ({"method": "bagging", "n_members": 0}, ["n_members", "0"]),
        ({"method": "boost"}, ["method", "boost", "bagging"]),
        ({"n_members": 5}, ["n_members", "bagging"]),
        ({"method": "bagging", "learner": "oak"}, ["learner", "oak"]),
        ({"method": "bagging", "sample_size": "half"}, ["'sample_size'", "half"]),
        ({"method": "blend", "members": [{"learner": "tree", "depth": 3}]}, ["[0]", "depth"]),
        ({"method": "stack", "meta": {"learner": "tree", "max_depth": 0}}, ["max_depth"]),
        ({"validation": {"kind": "time"}}, ["validation", "column"]),
        ({"name": "../up"}, ["name"]),
        ({"name": "churn@2"}, ["name"]),
        ({"name": "0" * 32}, ["name", "id"]),
    ],
)
def test_a_mistake_is_refused_at_once_by_name(api, dataset, fields, words):
    before = api.get("/jobs")["total"]
    refused(api.submit(dataset, **fields), 422, *words)
    assert api.get("/jobs")["total"] == before


def test_later_versions_go_live_only_when_promoted(api, dataset):
    for promote, live in ((False, 1), (False, 1), (True, 3)):
        api.train(dataset, name="versions", promote=promote, **QUICK)
        assert api.get("/models/versions")["version"] == live


def test_retries_with_one_key_make_one_job(api):
    dataset = api.upload(line())

    def submit(seed):
        body = {"dataset_id": dataset["id"], "target": "y", "seed": seed, **QUICK}
        return api.http.post("/jobs", json=body, headers={"Idempotency-Key": "weekly"})

    with ThreadPoolExecutor(6) as pool:
        jobs = [ok(reply) for reply in pool.map(submit, [0] * 6)]
    assert len({job["id"] for job in jobs}) == 1
    refused(submit(1), 422, "Idempotency-Key", jobs[0]["id"])

    finished = api.finish(jobs[0])
    ok(api.http.delete(f"/datasets/{dataset['id']}"))
    assert ok(submit(0)) == finished


def test_events_give_each_score_then_end_with_the_job(api, dataset):
    job = ok(api.submit(dataset, method="blend", members=["linear", "tree"]))
    *steps, end = events_of(api, job)
    assert (end["event"], end["data"]) == ("end", api.get(f"/jobs/{job['id']}"))
    members = api.get(f"/models/{end['data']['model_id']}")["members"]
    scored = [step["data"]["member"] for step in steps if step["event"] == "member"]
    assert {m["name"]: m["score"] for m in scored} == {m["name"]: m["score"] for m in members}
    assert events_of(api, job, **{"Last-Event-ID": steps[0]["id"]}) == [*steps[1:], end]
    again = api.http.get(f"/jobs/{job['id']}/events", headers={"Last-Event-ID": end["id"]})
    assert (again.status_code, again.content) == (204, b"")


def test_small_jobs_share_one_child(api, dataset):
    api.train(dataset, **QUICK)
    children = api.processes("child")
    api.train(dataset, **QUICK)
    assert api.processes("child") == children


def test_cancelling_stops_the_computation_and_frees_the_worker(api, dataset):
    running = api.running(ok(api.submit(dataset, **ENDLESS)))
    queued = ok(api.submit(dataset, **ENDLESS))
    assert api.get(f"/jobs/{queued['id']}", wait=0.1)["status"] == "queued"
    assert api.get("/jobs", status="running")["total"] == 1
    [child] = api.processes("child")
    for job in (queued, running, running):
        assert ok(api.http.post(f"/jobs/{job['id']}/cancel"))["status"] == "cancelled"
    eventually(lambda: not is_alive(child))

    api.train(dataset, **QUICK)
    assert api.finish(queued)["started_at"] is None
    assert events_of(api, running)[-1]["data"]["status"] == "cancelled"


def test_a_job_that_would_take_very_long_says_so_at_submission(api, dataset):
    job = ok(api.submit(api.upload(line(5000)), method="blend", validation={"kind": "loo"}))
    ok(api.http.post(f"/jobs/{job['id']}/cancel"))
    [warning] = job["warnings"]
    assert warning["code"] == "long_job" and "'kfold'" in warning["message"]
    assert api.finish(ok(api.submit(dataset, **QUICK)))["warnings"] == []


def test_learners_are_described(api):
    tree = next(item for item in api.get("/learners")["items"] if item["name"] == "tree")
    assert "max_depth" in json.dumps(tree["parameters"])
