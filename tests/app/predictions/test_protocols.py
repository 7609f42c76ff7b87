import json
import os
import struct
import subprocess
from pathlib import Path

import pytest

from tests.app.harness import QUICK, csv_bytes, ok, refused
from tests.app.samples import ROWS

MLSERVER_PYTHON = os.environ.get("MLSERVER_PYTHON")
NAN = float("nan")
LISTS = [[3, "basic"], [55.5, "plus"], [NAN, NAN]]


def tensor(name, shape, data=None, datatype="FP64", **parameters):
    made = {"name": name, "shape": shape, "datatype": datatype, "parameters": parameters}
    return made if data is None else made | {"data": data}


def infer(api, reference, *inputs, binary=None, **fields):
    text = json.dumps({"inputs": inputs, **fields}).encode()
    headers = {"Inference-Header-Content-Length": str(len(text))} if binary else {}
    content = text + (binary or b"")
    return api.http.post(f"/v2/models/{reference}/infer", content=content, headers=headers)


@pytest.mark.skipif(not MLSERVER_PYTHON, reason="MLSERVER_PYTHON names no Python with MLServer")
def test_real_clients(api, classifier, regressor):
    script = Path(__file__).with_name("clients.py")
    command = [MLSERVER_PYTHON, script, f"127.0.0.1:{api.port}", json.dumps(ROWS)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=280)
    assert run.returncode == 0, run.stderr
    triton, mlserver = json.loads(run.stdout)
    native = ok(api.ask(classifier, *ROWS))
    labels, probabilities = native["predictions"], native["probabilities"]
    assert "'tenure'" in triton.pop("error")
    assert triton == {
        "ready": [True, True, True, False],
        "extensions": ["binary_tensor_data"],
        "inputs": ["tenure", "plan"],
        "id": "first",
        "labels": labels,
        "probabilities": probabilities,
        "plain": labels[:2],
        "packed": probabilities,
        "matrix": api.predict(regressor, {"a": 1, "b": 2}, {"a": 0, "b": -1}),
    }
    assert mlserver == {
        "labels": labels,
        "probabilities": probabilities,
        "objects": probabilities,
        "frame": labels,
    }


def test_v2_metadata(api, classifier):
    metadata = api.get("/v2/models/classifier/versions/1")
    assert metadata["versions"] == ["1"]
    assert [tuple(each.values()) for each in metadata["inputs"] + metadata["outputs"]] == [
        ("tenure", "FP64", [-1, 1]),
        ("plan", "BYTES", [-1, 1]),
        ("predict", "BYTES", [-1, 1]),
        ("predict_proba", "FP64", [-1, 2]),
    ]


@pytest.mark.parametrize(
    "inputs",
    [
        pytest.param([tensor("b", [1], [2]), tensor("a", [1, 1], [[1]])], id="columns"),
        pytest.param([tensor("x", [1, 2], [1, 2])], id="matrix"),
        pytest.param([tensor("a", [1, 2], [[1, 2]])], id="nested-matrix"),
        pytest.param([tensor("x", [2], [1, 2])], id="flat-row"),
    ],
)
def test_v2_shapes(api, regressor, inputs):
    [output] = ok(infer(api, "regressor", *inputs))["outputs"]
    assert (output["shape"], output["data"]) == ([1, 1], api.predict(regressor, {"a": 1, "b": 2}))


def test_v2_binary_tensors_of_any_size(api, regressor):
    [expected] = api.predict(regressor, {"a": 0.5, "b": -1})
    for rows in (1, 10_000):
        binary = struct.pack("<2d", 0.5, -1) * rows
        matrix = tensor("x", [rows, 2], binary_data_size=len(binary))
        wish = {"binary_data_output": True}
        reply = infer(api, "regressor", matrix, binary=binary, parameters=wish)
        start = int(reply.headers["Inference-Header-Content-Length"])
        assert reply.content[start:] == struct.pack("<d", expected) * rows


@pytest.mark.parametrize(("labels", "datatype"), [((False, True), "BOOL"), ((-1, 7), "INT64")])
def test_v2_labels_keep_their_type(api, labels, datatype):
    rows = [{"x": x / 3, "y": labels[x >= 30]} for x in range(60)]
    model = api.train(ok(api.http.post("/datasets", json={"rows": rows})), **QUICK)
    output = ok(infer(api, model["id"], tensor("x", [2], [0, 19])))["outputs"][0]
    assert (output["datatype"], json.dumps(output["data"])) == (datatype, json.dumps(labels))


@pytest.mark.parametrize(
    ("inputs", "fields", "words"),
    [
        ([tensor("x", [2, 2], [1, 2, 3])], {}, ["'x'", "3 values"]),
        ([tensor("x", [1, 7], [1] * 7)], {}, ["7 columns", "those 2"]),
        ([tensor("x", [2, 2], [[1], [2, 3, 4]])], {}, ["differ"]),
        ([tensor("a", [1], [1]), tensor("b", [2], [1, 2])], {}, ["'a'", "'b'"]),
        ([tensor("a", [1], [1]), tensor("a", [1], [2])], {}, ["twice"]),
        ([tensor("a", [1], [1]), tensor("b", [1, 2], [1, 2])], {}, ["'b'", "2 columns"]),
        ([tensor("a", [1], [1])], {"model_name": "regressor"}, ["lacks 'b'"]),
        ([tensor("A", [2], [1, 2])], {}, ["lacks 'a'"]),
        ([tensor("x", [3, 2], [[1, 2, 3], [4, 5, 6]])], {}, ["2 rows", "[3, 2]"]),
        ([tensor("x", [1, 2])], {}, ["neither"]),
        ([tensor("x", [1, 2], [1, 2])], {"outputs": [{"name": "predict_proba"}]}, ["no output"]),
        ([tensor("x", [1, 2], [1, 2])], {"outputs": [{"name": "predict"}] * 2}, ["twice"]),
        ([tensor("x", [1, 2], binary_data_size=16)], {"binary": b"1234"}, ["16 bytes"]),
        ([tensor("x", [1, 2], binary_data_size=4)], {"binary": b"1234"}, ["middle"]),
        ([tensor("a", [1], None, "BYTES", binary_data_size=4)], {"binary": b"1234"}, ["middle"]),
    ],
)
def test_v2_mistakes_are_named(api, regressor, inputs, fields, words):
    reply = infer(api, "regressor", *inputs, **fields)
    refused(reply, 422, *words)
    assert reply.json()["error"] == reply.json()["detail"]


@pytest.mark.parametrize(
    "payload",
    [
        {"dataframe_split": {"columns": ["tenure", "plan"], "data": LISTS, "index": [0, 1, 2]}},
        {"dataframe_split": {"columns": ["plan", "tenure"], "data": [r[::-1] for r in LISTS]}},
        {"dataframe_split": {"columns": [0, 1], "data": LISTS}},
        {"dataframe_split": {"data": LISTS}},
        {"dataframe_records": [{"tenure": t, "plan": p} for t, p in LISTS]},
        {"instances": ROWS},
        {"instances": LISTS},
        {"inputs": LISTS, "params": {}},
        {"inputs": {"plan": ["basic", "plus", None], "tenure": [3, 55.5, NAN]}},
    ],
)
def test_mlflow_payloads(api, classifier, payload):
    reply = api.http.post("/models/classifier/invocations", content=json.dumps(payload))
    assert ok(reply) == ok(api.ask(classifier, *ROWS))


def test_mlflow_csv_and_params(api, classifier):
    path, as_csv = "/models/classifier/invocations", {"Content-Type": "text/csv; charset=utf-8"}
    reply = api.http.post(path, content=b"plan,tenure\nbasic,3\nplus,55.5\n", headers=as_csv)
    assert ok(reply)["predictions"] == ["yes", "no"]
    reply = api.http.post(path, json={"inputs": ROWS[1], "params": {"threshold": 0}})
    assert ok(reply)["predictions"] == ["yes"]


@pytest.mark.parametrize(
    ("payload", "word"),
    [
        ({}, "exactly one"),
        ({"inputs": ROWS, "instances": ROWS}, "exactly one"),
        ({"inputs": [[3, "basic"], [3]]}, "Row 2"),
        ({"inputs": ROWS, "params": {"treshold": 0}}, "treshold"),
        ({"dataframe_split": {"columns": ["plan", "plan"], "data": [[1, 2]]}}, "twice"),
    ],
)
def test_mlflow_mistakes_are_named(api, classifier, payload, word):
    refused(api.http.post("/models/classifier/invocations", json=payload), 422, word)


def test_tritonclients_none_is_missing_unless_it_is_a_category(api):
    kinds, plans = ["None", "gold", "iron"] * 40, ["a", "b"] * 60
    y = [{"None": 30.5, "gold": 20, "iron": 10}[kind] + i % 2 for i, kind in enumerate(kinds)]
    model = api.train(csv_bytes(kind=kinds, plan=plans, y=y), **QUICK)
    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [1], "data": ["None"]}
        for name in ("kind", "plan")
    ]
    response = ok(api.http.post(f"/v2/models/{model['id']}/infer", json={"inputs": inputs}))
    assert response["outputs"][0]["data"] == api.predict(model, {"kind": "None", "plan": None})
    assert "unseen_category" not in response["parameters"]["warnings"]
