"""A row gets the same answer alone, among any other rows, and by every route."""

import io
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ensemble_core
from tests.app.harness import QUICK, csv_bytes, ok
from tests.app.samples import csv_rows, score
from tests.ensemble_core.features.test_scoring_files import ROWS, VALUES
from tests.ensemble_core.tables.helpers import as_csv


@pytest.fixture(scope="module")
def model(api):
    rng = np.random.default_rng(0)
    columns = {name: rng.choice(values, 300) for name, values in VALUES.items()}
    dataset = api.upload(csv_bytes(**columns, y=rng.normal(size=300)), missing="length:9999")
    return api.train(dataset, name="every route", categorical=["version"], **QUICK)


@pytest.fixture(scope="module")
def offline(api, model, tmp_path_factory):
    path = tmp_path_factory.mktemp("offline") / "model.joblib"
    path.write_bytes(api.http.get(f"/models/{model['id']}/download").content)
    return ensemble_core.load(path)


@pytest.mark.filterwarnings("ignore::ensemble_core.errors.InputWarning")
@settings(derandomize=True, deadline=None, max_examples=12, database=None)
@given(st.lists(ROWS, min_size=1, max_size=6))
def test_a_row_gets_the_same_answer(api, model, offline, rows):
    alone = pytest.approx([api.predict(model, row)[0] for row in rows], rel=1e-9)
    frame = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))
    frame.write_parquet(parquet := io.BytesIO())
    lines = [frame.columns, *frame.rows()]
    files = [as_csv(lines), as_csv(lines, delimiter=";"), "\n".join(map(json.dumps, rows))]
    for content in (*map(str.encode, files), parquet.getvalue()):
        assert ok(score(api, model, content))["predictions"] == alone
        assert offline.predict(content).tolist() == alone
    table = csv_rows(score(api, model, files[0].encode(), "text/csv"))
    assert [float(row["prediction"]) for row in table] == alone
    assert api.predict(model, *rows) == alone
    assert offline.predict(frame).tolist() == alone

    mlflow = f"/models/{model['id']}/invocations"
    assert ok(api.http.post(mlflow, json={"dataframe_records": rows}))["predictions"] == alone
    reply = api.http.post(mlflow, content=files[0], headers={"Content-Type": "text/csv"})
    assert ok(reply)["predictions"] == alone
    inputs = [
        {"name": name, "shape": [len(rows)], "datatype": "BYTES", "data": frame[name].to_list()}
        for name in VALUES
    ]
    reply = ok(api.http.post(f"/v2/models/{model['id']}/infer", json={"inputs": inputs}))
    assert reply["outputs"][0]["data"] == alone


def test_a_parquet_file_scored_into_csv_keeps_its_digits(api, regressor):
    frame = pl.DataFrame({"a": [0.1], "b": ["1.50"], "code": ["12345678901234567890.12"]})
    types = {"a": pl.Float32, "b": pl.Decimal(5, 2), "code": pl.Decimal(30, 2)}
    frame.cast(types).write_parquet(content := io.BytesIO())
    [row] = csv_rows(score(api, regressor, content.getvalue(), "text/csv"))
    assert list(row.values())[:3] == ["0.1", "1.50", "12345678901234567890.12"]
