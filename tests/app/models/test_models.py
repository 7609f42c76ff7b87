import joblib
import numpy as np
import polars as pl
import pytest

import ensemble_core
from tests.app.harness import QUICK, csv_bytes, ok, refused
from tests.app.samples import ROWS, csv_rows, customers, shifted


def retrain(api, reference, content, headers=None, **fields):
    dataset = api.upload(content) if isinstance(content, bytes) else content
    body = {"dataset_id": dataset["id"], **fields}
    return api.http.post(f"/models/{reference}/retrain?wait=280", json=body, headers=headers)


def test_references_lists_and_deletion(api):
    first, second = (api.train(shifted(s), name="life cycle", **QUICK) for s in (0, 100))
    assert (first["version"], first["live"], second["version"], second["live"]) == (1, 1, 2, 0)
    assert api.get("/models/life cycle") == first
    assert api.get("/models/life cycle@2") == second

    listed = api.get("/models", name="life cycle")
    assert [item["id"] for item in listed["items"]] == [second["id"], first["id"]]
    assert listed["items"][0].items() <= second.items()
    assert {"members", "curves", "sketch", "features"}.isdisjoint(listed["items"][0])
    for live, model in (("true", first), ("false", second)):
        [only] = api.get("/models", name="life cycle", live=live)["items"]
        assert only["id"] == model["id"]

    refused(api.http.delete("/models/life cycle"), 409, "live")
    for model in (second, first):
        api.predict(model, {"x": 1})
        ok(api.http.delete(f"/models/{model['id']}"))
        refused(api.ask(model, {"x": 1}), 404, model["id"])
        assert not list(api.data_dir.rglob(f"{model['id']}*"))
    third = api.train(shifted(0), name="life cycle", **QUICK)
    assert (third["version"], third["live"]) == (3, True)


@pytest.mark.parametrize("suffix", ["@9", "@0", "@x", "@", "@1@1", "@" + "9" * 30, "\0", "/.."])
def test_a_reference_to_nothing_is_a_404(api, classifier, suffix):
    refused(api.ask("classifier" + suffix, *ROWS), 404, "classifier")


def test_evaluation_and_retraining_read_with_the_models_types(api):
    api.train(
        csv_bytes(code=["007", "7", "8"] * 20, y=["01", "1", "2"] * 20),
        name="codes",
        metric="accuracy",
        promote=True,
        **QUICK,
    )
    later = api.upload(csv_bytes(code=[7, 8] * 30, extra=range(60), y=[1, 2] * 30))
    assert {column["type"] for column in later["columns"]} == {"number"}
    result = ok(api.http.post("/models/codes/evaluate", json={"dataset_id": later["id"]}))
    assert (result["metric"], result["score"], result["rows_scored"]) == ("accuracy", 1, 60)

    job, again = (ok(retrain(api, "codes", later, {"Idempotency-Key": "codes"})) for _ in "ab")
    assert job["status"] == "succeeded" and again["id"] == job["id"]
    model = api.get("/models/codes@2")
    assert [(f["name"], f["type"]) for f in model["features"]] == [("code", "category")]
    assert (model["classes"], model["live"], model["method"]) == (["1", "2"], False, "bagging")


def test_retraining_on_a_table_like_the_first_needs_no_copy(api):
    def week(seed):
        x = np.random.default_rng(seed).integers(0, 4, 60)
        days = np.datetime64("2024-01-01") + x
        return csv_bytes(store=x, day=days, open=x > 0, y=np.where(x > 1, "yes", "no"))

    first = api.train(week(0), name="alike", categorical=["store"], **QUICK)
    later = api.upload(week(1))
    assert ok(retrain(api, "alike", later, promote=True))["dataset_id"] == later["id"]
    second = api.get("/models/alike")
    assert (second["version"], second["classes"]) == (2, first["classes"])
    assert [f["type"] for f in second["features"]] == [f["type"] for f in first["features"]]


def test_retraining_refuses_a_table_without_a_feature(api, classifier):
    content = csv_bytes(tenure=range(40), churned=["yes", "no"] * 20)
    refused(retrain(api, "classifier", content), 422, "plan")


def test_evaluation_warns_of_rows_seen_in_training(api, classifier):
    body = {"dataset_id": classifier["dataset_id"]}
    result = ok(api.http.post("/models/classifier/evaluate", json=body))
    assert "rows_seen_in_training" in [warning["code"] for warning in result["warnings"]]
    refused(api.http.post("/models/classifier/evaluate", json={"dataset_id": "x"}), 404, "dataset")


def test_held_out_predictions_give_the_reported_score(api, regressor):
    rows = csv_rows(api.http.get("/models/regressor/held-out"))
    errors = [float(row["actual"]) - float(row["ensemble"]) for row in rows if row["ensemble"]]
    assert len(rows) == 400
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(regressor["score"])


def test_a_download_scores_offline(api, classifier, tmp_path):
    reply = api.http.get("/models/classifier/download")
    assert 'filename="classifier-1.joblib"' in reply.headers["content-disposition"]
    (path := tmp_path / "model.joblib").write_bytes(reply.content)
    offline = ensemble_core.load(path).predict_proba(pl.DataFrame(ROWS))
    assert offline.tolist() == ok(api.ask(classifier, *ROWS))["probabilities"]


def test_an_unusable_file_spoils_only_its_own_model(api, classifier):
    api.train(customers(80), "churned", name="spoilt", **QUICK)
    model = api.train(customers(80), "churned", name="spoilt", **QUICK)
    [path] = api.data_dir.rglob(f"{model['id']}.joblib")
    whole = path.read_bytes()
    for spoil, word in (
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "damaged"),
        (lambda: joblib.dump({"format_version": 999}, path), "newer"),
        (path.unlink, "missing"),
    ):
        spoil()
        refused(api.ask(model, *ROWS), 409, "spoilt@2", word)
        refused(api.http.post("/models/spoilt@2/promote"), 409, word)
        assert len(api.predict("spoilt", *ROWS)) == 3
    path.write_bytes(whole)
    assert len(api.predict(model, *ROWS)) == 3
