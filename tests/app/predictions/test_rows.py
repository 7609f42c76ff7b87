import gzip
import json
import os

import httpx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldstack.predictions.schemas import Predictions
from tests.app.harness import QUICK, csv_bytes, eventually, is_alive, ok, refused
from tests.app.samples import ROWS, csv_rows

EVERYTHING = {"coverage": 0.8, "members": True, "explain": True}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


def test_a_plain_reply(api, classifier):
    reply = ok(api.ask("classifier", *ROWS[:2]))
    assert list(reply) == ["model", "predictions", "classes", "probabilities", "warnings"]
    assert (reply["model"], reply["predictions"]) == (classifier["id"], ["yes", "no"])


def test_options(api, classifier):
    reply = ok(api.ask(classifier, *ROWS, **EVERYTHING))
    assert reply["sets"][0] == ["yes"]
    assert set(reply["members"]) <= {member["name"] for member in classifier["members"]}
    for why, (_, chance) in zip(reply["explanations"], reply["probabilities"], strict=True):
        assert why["base"] + sum(why["contributions"].values()) == pytest.approx(chance)
    assert ok(api.ask(classifier, *ROWS, threshold=0))["predictions"] == ["yes"] * 3


def test_every_lane_gives_a_row_the_same_answer(api, regressor):
    rows = [{"a": a, "b": b} for a, b in np.random.default_rng(1).normal(size=(5000, 2))]
    on_loop, on_thread, offloaded = (api.predict(regressor, *rows[:n]) for n in (2, 1000, 5000))
    assert len(offloaded) == 5000
    assert on_loop == on_thread[:2] and on_thread == offloaded[:1000]


@pytest.mark.parametrize(
    ("wrap", "headers"),
    [
        pytest.param(bytes, {"Content-Type": "application/x-www-form-urlencoded"}, id="curl"),
        pytest.param(lambda body: b"\xef\xbb\xbf" + body, {}, id="bom"),
        pytest.param(lambda body: iter([body[:9], body[9:]]), {}, id="chunked"),
        pytest.param(lambda body: iter([body, b" " * 100_000]), {}, id="long-chunked"),
        pytest.param(gzip.compress, {"Content-Encoding": "gzip"}, id="gzip"),
    ],
)
def test_bodies_as_clients_send_them(api, classifier, wrap, headers):
    body = json.dumps({"model": "classifier", "rows": ROWS}).encode()
    reply = api.http.post("/predict", content=wrap(body), headers=headers)
    assert ok(reply) == ok(api.ask(classifier, *ROWS))


@pytest.mark.parametrize("padding", [0, 100_000], ids=["small", "large"])
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", ["not valid JSON"]),
        ("a,b\n1,2\n", ["?model="]),
        ("[]", ["object"]),
        ("[" * 1000, ["not valid JSON"]),
        ('{"rows": [{}]}', ["'model' is required"]),
        ('{"model": "regressor", "rows": []}', ["no rows"]),
        ('{"model": "regressor", "rows": [[1, 2]]}', ["Row 1"]),
        ('{"model": "regressor", "rows": [{"a": 1}]}', ["'b'"]),
        ('{"model": "regressor", "rows": [{"a": NaN, "b": 1}]}', ["'a'", "nan"]),
        ('{"model": "regressor", "rows": [{"a": 1e999, "b": 1}]}', ["'a'"]),
        ('{"model": "regressor", "rows": [{"a": 1, "b": 1}], "explian": true}', ["explian"]),
        ('{"model": "regressor", "rows": [{"a": 1, "b": 1}], "threshold": 0.5}', ["two classes"]),
        ('{"model": "regressor", "rows": [{"a": 1, "b": 1}], "coverage": 0.99999}', ["coverage"]),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_mistakes_are_named(api, regressor, body, words, padding):
    refused(api.http.post("/predict", content=body + " " * padding), 422, *words)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(tenure=st.floats() | VALUES, plan=VALUES)
def test_any_value_is_scored_or_refused_by_its_column(api, classifier, tenure, plan):
    body = {"model": "classifier", "rows": [{"tenure": tenure, "plan": plan}], **EVERYTHING}
    reply = api.http.post("/predict", content=json.dumps(body))
    if reply.is_success:
        assert sum(Predictions.model_validate(ok(reply)).probabilities[0]) == pytest.approx(1)
    else:
        refused(reply, 422, "column")


def test_options_in_the_wrong_place_are_not_dropped(api, regressor):
    body = {"rows": [{"a": 1, "b": 1}], "coverage": 0.9}
    refused(api.http.post("/predict?model=regressor", json=body), 422, "coverage", "query")
    refused(api.http.post("/predict?explain=true", json=body | {"model": "regressor"}), 422, "body")


@pytest.mark.parametrize(("encoding", "encode"), [("identity", bytes), ("gzip", gzip.compress)])
def test_rows_as_a_table(api, classifier, encoding, encode):
    body = encode(json.dumps({"model": "classifier", "rows": ROWS[:2]}).encode())
    headers = {"Accept": "text/csv", "Content-Encoding": encoding}
    rows = csv_rows(api.http.post("/predict", content=body, headers=headers))
    assert [(row["plan"], row["prediction"]) for row in rows] == [("basic", "yes"), ("plus", "no")]


def test_long_integers_stay_exact(api):
    codes = [str(2**70), str(2**70 + 1)]
    model = api.train(csv_bytes(code=codes * 30, y=["even", "odd"] * 30), **QUICK)
    assert api.predict(model, {"code": 2**70}, {"code": 2**70 + 1}) == ["even", "odd"]


def test_a_killed_offload_process_is_replaced(api, regressor):
    rows = [{"a": 0.5, "b": 0.5}] * 10_000
    before = api.predict(regressor, *rows)
    children = api.processes("offload.process")
    assert children and all(child.nice() == os.nice(0) for child in children)
    for child in children:
        child.kill()
    eventually(lambda: all(not is_alive(s) and s.num_threads() == 1 for s in children))
    assert api.predict(regressor, *rows) == before


def test_work_stops_when_its_client_hangs_up(api, regressor):
    rows = [{"a": 0.5, "b": 0.5}] * 10_000
    before, children = api.predict(regressor, *rows), api.processes("offload.process")
    for child in children:
        child.suspend()  # so that the work cannot end first
    try:
        with pytest.raises(httpx.ReadTimeout):
            api.http.post("/predict?model=regressor", content=b"a,b\n1,2\n", timeout=2)
        eventually(lambda: not all(map(is_alive, children)))
    finally:
        for child in filter(is_alive, children):
            child.resume()
    assert api.predict(regressor, *rows) == before


def test_serving_loads_no_training_library(api, classifier):
    ok(api.ask(classifier, *ROWS, **EVERYTHING))
    ok(api.http.post("/models/classifier/evaluate", json={"dataset_id": classifier["dataset_id"]}))
    for process in (*api.processes("api"), *api.processes("offload.process")):
        libraries = " ".join(mapping.path for mapping in process.memory_maps())
        assert "llvmlite" in libraries
        assert "lightgbm" not in libraries and "sklearn" not in libraries
