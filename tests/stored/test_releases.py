"""What each release stored still opens, and gives the answers that it gave then."""

import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest

from ensemble_core import Spec, load
from ensemble_core.stored import Stored
from tests.app.harness import Service, ok
from tests.stored.record import outputs

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def same(now, then):
    is_numeric = np.asarray(then, object).ravel()[0].__class__ is float
    return np.allclose(now, then, rtol=1e-4, atol=1e-5) if is_numeric else now == then


@each_release
def test_its_model_files_predict_as_they_did(release):
    expected = json.loads((release / "expected.json").read_text())
    predicted = load(release / "blend.joblib").predict(expected["rows"])
    assert same(predicted, expected["models"]["blend"]["reply"]["predictions"])
    for name, then in expected.get("files", {}).items():
        assert same(outputs(load(release / f"{name}.joblib"), then["rows"]), then["outputs"])


@each_release
def test_its_data_folder_serves_and_trains_on(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    dataset, rows = expected["dataset"], expected["rows"]
    with Service(shutil.copytree(release / "data", tmp_path / "data")) as api:
        assert api.get(f"/datasets/{dataset}/rows", limit=len(rows))["items"] == rows
        assert api.get("/jobs")["total"] == len(expected["models"])
        for name, then in expected["models"].items():
            assert api.get(f"/models/{name}")["score"] == then["score"]
            assert api.http.get(f"/models/{name}/held-out").text.count("\n") == 121
            now = ok(api.ask(name, *rows, coverage=0.8))
            assert all(same(now[key], value) for key, value in then["reply"].items() if value)
        job = api.finish(ok(api.http.post("/models/blend/retrain", json={"dataset_id": dataset})))
        assert api.get(f"/models/{job['model_id']}")["version"] == 2


@each_release
def test_the_settings_of_its_models_can_be_used_again(release):
    for path in (release / "data").rglob("*.joblib"):
        model = load(path)
        assert Spec.model_validate_json(model.spec_json).method == model.report.method


def test_every_stored_kind_is_in_some_release():
    def kinds(value):
        if isinstance(value, dict):
            return {value.get("kind")}.union(*map(kinds, value.values()))
        return set().union(*map(kinds, value)) if isinstance(value, list) else set()

    files = [path for release in RELEASES for path in release.rglob("*.joblib")]
    pickled = {"external", "external_fit"}  # Other libraries decide whether these still open.
    assert set(Stored.kinds) - pickled - kinds([joblib.load(path) for path in files]) == set()
