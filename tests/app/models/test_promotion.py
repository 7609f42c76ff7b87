"""No route changes what a name's clients rely on, unless it is forced."""

import pytest

from tests.app.harness import QUICK, csv_bytes, ok, refused
from tests.app.models.test_models import retrain

X = range(60)
FIRST = {"x": X, "y": [0, 1] * 30}


@pytest.mark.parametrize(
    ("word", "columns"),
    [
        ("'z'", FIRST | {"z": [0, 1, 2] * 20}),
        ("'other'", {"x": X, "other": [0, 1] * 30}),
        ("True", {"x": X, "y": [False, True] * 30}),
        ("numbers", {"x": X, "y": [x + 0.5 for x in X]}),
        ("type", FIRST | {"x": [f"2024-01-{1 + x % 28:02}" for x in X]}),
    ],
)
def test_a_breaking_version_goes_live_only_by_force(api, word, columns):
    name, target = "guarded " + word.strip("'"), "y" if "y" in columns else "other"
    api.train(csv_bytes(**FIRST), name=name, **QUICK)
    second = api.train(csv_bytes(**columns), target, name=name, promote=True, **QUICK)
    assert not second["live"] and second["warnings"][0]["code"] == "not_promoted"
    assert word in api.get(f"/jobs/{second['job_id']}")["message"]
    refused(api.http.post(f"/models/{name}@2/promote"), 409, word, "force")
    assert api.get(f"/models/{name}")["version"] == 1
    assert ok(api.http.post(f"/models/{name}@2/promote", json={"force": True}))["live"]


def test_retraining_and_rollback_follow_the_rule(api):
    api.train(csv_bytes(**FIRST), name="relabelled", **QUICK)
    more = api.upload(csv_bytes(x=X, y=[0, 1] * 30))
    assert ok(retrain(api, "relabelled", more, promote=True))["message"] is None
    other = csv_bytes(x=X, y=["no", "yes"] * 30)
    assert api.train(other, name="relabelled", promote=True, force=True, **QUICK)["live"]
    refused(api.http.post("/models/relabelled@2/promote"), 409, "labels")
    assert "labels" in ok(retrain(api, "relabelled@2", more, promote=True))["message"]
    ok(retrain(api, "relabelled@2", more, promote=True, force=True))
    assert api.get("/models/relabelled")["version"] == 5


def test_deleting_every_version_does_not_lift_the_rule(api):
    api.train(csv_bytes(**FIRST), name="emptied", **QUICK)
    ok(api.http.delete("/models/emptied"))
    assert not api.train(csv_bytes(x=X, y=["a", "b"] * 30), name="emptied", **QUICK)["live"]
    refused(api.ask("emptied", {"x": 1}), 404)
    refused(api.http.post("/models/emptied@2/promote"), 409, "labels")
    assert ok(api.http.post("/models/emptied@2/promote?force=true"))["live"]


def test_a_repeated_retraining_outlives_its_dataset_and_its_model(api):
    api.train(csv_bytes(**FIRST), name="repeated", **QUICK)
    dataset, key = api.upload(csv_bytes(**FIRST)), {"Idempotency-Key": "repeated"}
    job = ok(retrain(api, "repeated@1", dataset, key, promote=True))
    ok(api.http.delete(f"/datasets/{dataset['id']}"))
    ok(api.http.delete("/models/repeated@1"))
    assert ok(retrain(api, "repeated@1", dataset, key, promote=True)) == job
    refused(retrain(api, "repeated@1", dataset, key), 422, "different request")
