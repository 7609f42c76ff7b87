"""Moving a model between services, and tidying up."""

import io

import joblib
import pytest

from tests.app.cli.shell import Shell
from tests.app.harness import ENDLESS, QUICK, line, ok, refused
from tests.app.samples import ROWS, customers
from tests.ensemble_core.model.test_file import BLEND, MakesAFolder


@pytest.fixture(scope="module")
def file(api, classifier):
    return api.http.get(f"/models/{classifier['id']}/download").content


def test_an_imported_model_is_a_version_like_any_other(api, guarded, classifier, file):
    moved = ok(guarded.http.post("/models?name=moved", content=file))
    assert (moved["version"], moved["live"], moved["score"]) == (1, True, classifier["score"])
    there, here = ok(guarded.ask("moved", *ROWS)), ok(api.ask(classifier, *ROWS))
    assert there["probabilities"] == here["probabilities"]
    assert not ok(guarded.http.post("/models?name=moved", files={"file": file}))["live"]
    third = ok(guarded.http.post("/models?name=moved&promote=true", content=file))
    assert ok(guarded.ask("moved", *ROWS))["model"] == third["id"]
    assert guarded.http.get("/models/moved/download").content == file
    refused(guarded.http.get("/models/moved/held-out"), 404, "imported")
    request = {"dataset_id": guarded.upload(customers())["id"]}
    assert guarded.finish(ok(guarded.http.post("/models/moved/retrain", json=request)))["model_id"]
    ok(guarded.http.delete("/models/moved@1"))


def test_a_refused_file_changes_nothing(api, file, tmp_path):
    harmful = io.BytesIO()
    joblib.dump({"format_version": 1, "model": MakesAFolder(tmp_path / "ran")}, harmful)
    ok(api.http.post("/models?name=kept", content=file))
    for content in (b"", line(), file[:-200], harmful.getvalue()):
        refused(api.http.post("/models?name=kept", content=content), 422, "not a Foldstack model")
    refused(api.http.post("/models", content=file), 422, "name")
    refused(api.http.post("/models?name=a@1", content=file), 422, "name")
    other = BLEND.read_bytes()
    refused(api.http.post("/models?name=kept&promote=true", content=other), 409, "force")
    assert not (tmp_path / "ran").exists()
    assert ok(api.http.post("/models?name=kept&promote=1&force=1", content=other))["version"] == 2


def test_a_job_is_deleted_only_once_it_has_ended_and_the_worker_carries_on(api):
    dataset = api.upload(line())
    jobs = [ok(api.submit(dataset, **ENDLESS)) for _ in range(2)]
    api.running(jobs[0])
    for job in reversed(jobs):
        refused(api.http.delete(f"/jobs/{job['id']}"), 409, "cancel")
        ok(api.http.post(f"/jobs/{job['id']}/cancel"))
        ok(api.http.delete(f"/jobs/{job['id']}"))
        refused(api.http.get(f"/jobs/{job['id']}"), 404)
    model = api.train(dataset, **QUICK)
    ok(api.http.delete(f"/jobs/{model['job_id']}"))
    assert api.get(f"/models/{model['id']}")["job_id"] is None and api.predict(model, {"x": 1})


def test_the_command_line_moves_and_deletes(api, tmp_path):
    shell, model = Shell(api.url, tmp_path), api.train(line(), name="to-move", **QUICK)
    shell.run("download", "to-move", "--output", "model.joblib")
    assert shell.json("import", "model.joblib", "--name", "to-move")["version"] == 2
    everything = ["to-move@2", "to-move", model["job_id"], model["dataset_id"]]
    assert "'typo'" in shell.fails("delete", *everything, "typo")
    kinds = [each["kind"] for each in shell.json("delete", *everything)["deleted"]]
    assert kinds == ["model", "model", "job", "dataset"]
    assert api.get("/models", name="to-move")["total"] == 0
