"""Living with a trained model: its file, its uncertainty and its explanations."""

import subprocess
import sys

import joblib
import numpy as np
import polars as pl
import pytest

from ensemble_core import InputError, ModelFileError, load, read_table, train
from ensemble_core.model.answer import Options
from ensemble_core.training import next_spec
from tests.ensemble_core.samples import QUICK, fit, sample

EVERY_KIND = [*QUICK, "mlp", "knn", "kernel", "polynomial"]


def ask(model, frame, **options):
    return model.answer(model.schema.encode_rows(frame.to_dicts()), Options(**options))


@pytest.fixture(scope="module", params=["binary", "multiclass", "regression"])
def task(request):
    return request.param


@pytest.fixture(scope="module")
def model(task):
    return fit(sample(task, 1500), method="blend", members=EVERY_KIND, weights="uniform")


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.joblib")
    return tmp_path / "model.joblib"


def test_a_rows_answer_is_the_same_in_any_batch_and_after_saving(model, task, path):
    x = model.schema.encode_rows(sample(task, 700, seed=1).to_dicts()).x
    together = model.outputs(x)
    assert (np.vstack([model.outputs(x[i : i + 1]) for i in range(50)]) == together[:50]).all()
    assert (load(path).outputs(x) == together).all()
    assert load(path).report == model.report


def test_the_file_holds_only_plain_data(path):
    def types(value):
        inside = value.values() if isinstance(value, dict) else value if type(value) is list else ()
        return {type(value)}.union(*map(types, inside))

    assert types(joblib.load(path)) <= {dict, list, np.ndarray, str, int, float, bool, type(None)}


@pytest.mark.parametrize("task", ["binary"], indirect=True)
def test_predicting_imports_no_training_library(path):
    script = (
        "import sys, ensemble_core;"
        "ensemble_core.load(sys.argv[1]).predict([{'a': 1, 'b': 2, 'kind': 'p'}]);"
        "print({'lightgbm', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "set()\n"


def test_a_damaged_or_newer_file_is_refused(path):
    whole = path.read_bytes()
    contents = joblib.load(path)
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    for damaged in (b"", whole[: len(whole) // 2], flipped):
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError, match="damaged"):
            load(path)
    joblib.dump(contents | {"format_version": 99}, path)
    with pytest.raises(ModelFileError, match="upgrade"):
        load(path)


def test_coverage_holds_on_new_rows(model, task):
    fresh = sample(task, 3000, seed=2)
    answer, y = ask(model, fresh, coverage=0.9), fresh["y"].to_numpy()
    if task == "regression":
        held = (answer.intervals[:, 0] <= y) & (y <= answer.intervals[:, 1])
        assert held.mean() == pytest.approx(0.9, abs=0.03)
    else:
        held = np.array([label in each for label, each in zip(y, answer.sets, strict=True)])
        assert all(0.86 < held[y == label].mean() < 0.95 for label in answer.classes)
    with pytest.raises(InputError, match=r"the limit is 0\.99"):
        ask(model, fresh[:1], coverage=0.99999)


def test_intervals_widen_where_the_noise_is():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=2000)
    model = fit({"x": x, "y": rng.normal(x, 0.1 + 2 * x)}, method="select", members=["linear"])
    calm, wild = np.diff(ask(model, pl.DataFrame({"x": [0.1, 0.9]}), coverage=0.9).intervals)
    assert wild > 3 * calm


def test_evaluation_agrees_with_the_report_and_notices_training_rows(model, task):
    fresh = model.evaluate(sample(task, 3000, seed=4))
    assert fresh.score == pytest.approx(model.report.score, rel=0.1) and not fresh.warnings
    [notice] = model.evaluate(pl.concat([sample(task, 1500)[:7], sample(task, seed=5)])).warnings
    assert notice.message.startswith("7 of these 307 rows")


def test_a_recipe_keeps_the_task_and_the_columns():
    first = fit(
        sample("regression"), method="bagging", samples=[[0, 1, 2], [3, 4, 5]], ignore=["b"]
    )
    newer = read_table(
        sample("regression").drop("b").with_columns(y=pl.col("y") // 3, new=pl.col("y"))
    )
    report = train(newer, next_spec(first, newer)).model.report
    assert (report.task, len(report.members)) == ("regression", 2)
    assert [feature.name for feature in report.features] == ["a", "kind"]


def test_values_that_cannot_be_used_are_not_passed_over_in_silence(model):
    with pytest.warns(UserWarning, match="zebra"):
        model.predict(pl.DataFrame({"a": [1.0], "b": [2.0], "kind": ["zebra"]}))
