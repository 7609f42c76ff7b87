"""Clients that Foldstack did not write: a generated one, MLflow's, and a JSON Schema validator."""

import json
import os
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import jsonschema_rs
import pytest

from tests.app.harness import QUICK, ok, refused
from tests.app.samples import API_KEY, PREDICT_KEY, ROWS, bearer, customers
from tests.stored.record import table

CLIENTS_PYTHON = os.environ.get("CLIENTS_PYTHON", "")
HERE = Path(__file__).parent
needs_clients = pytest.mark.skipif(
    not CLIENTS_PYTHON, reason="CLIENTS_PYTHON names no Python with MLflow and the generator"
)


def run(*arguments, folder):
    environment = os.environ | {"PYTHONPATH": str(folder), "no_proxy": "*"}
    done = subprocess.run(
        [CLIENTS_PYTHON, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@needs_clients
def test_a_generated_client_has_every_endpoint_and_trains_and_predicts(guarded, tmp_path):
    document = guarded.get("/openapi.json")
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    (tmp_path / "config.yml").write_text("post_hooks: []")
    options = "--path openapi.json --config config.yml --meta none --output-path generated"
    made = run("-m", "openapi_python_client", "generate", *options.split(), folder=tmp_path)
    assert not re.search("Unable to|not be generated", made.stdout + made.stderr), made.stderr
    operations = {op["operationId"] for path in document["paths"].values() for op in path.values()}
    assert operations <= {path.stem for path in tmp_path.glob("generated/api/*/*.py")}

    arguments = guarded.url, API_KEY, customers().decode(), json.dumps(ROWS)
    found = json.loads(run(HERE / "generated_client.py", *arguments, folder=tmp_path).stdout)
    labels = guarded.predict("generated", *ROWS)
    columns = ["tenure", "plan"]
    assert found == {
        "model": True,
        "rows": labels,
        "invoked": labels,
        "file": 400,
        "columns": columns,
    }


@needs_clients
def test_mlflows_own_client_pings_and_predicts(guarded, tmp_path):
    model = guarded.train(customers(), "churned", name="by-mlflow", **QUICK)
    arguments = f"key:{PREDICT_KEY}@127.0.0.1", f"{guarded.port}/models/by-mlflow", json.dumps(ROWS)
    found = json.loads(run(HERE / "mlflow_client.py", *arguments, folder=tmp_path).stdout)
    labels = guarded.predict(model, *ROWS)
    assert found == {"version": version("foldstack"), "frame": labels, "columns": labels, "sets": 3}


def test_a_ping_needs_a_model_that_exists(api, classifier):
    assert api.http.get("/ping").is_success and api.http.get("/models/classifier/ping").is_success
    refused(api.http.get("/models/nobody/ping"), 404, "nobody")


def test_the_schema_of_rows_agrees_with_the_model(guarded):
    dataset = guarded.upload(table())
    model = guarded.train(dataset, "price", **QUICK)
    path = f"/models/{model['id']}/schema"
    validator = jsonschema_rs.validator_for(guarded.get(path))
    rows = guarded.get(f"/datasets/{dataset['id']}/rows", limit=20)["items"]
    good = [*rows, dict.fromkeys(rows[0]), rows[0] | {"town": "Nowhere"}]
    assert all(map(validator.is_valid, good)) and ok(guarded.ask(model, *good))
    for bad in ({"area": 1}, rows[0] | {"area": "wide"}, rows[0] | {"garden": "maybe"}):
        assert not validator.is_valid(bad) and guarded.ask(model, bad).status_code == 422
    assert "Bath" in guarded.http.get(path).text
    assert "Bath" not in json.dumps(ok(guarded.http.get(path, headers=bearer(PREDICT_KEY))))
