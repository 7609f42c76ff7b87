"""The loop from a served row to a promoted challenger."""

import sqlite3
from contextlib import closing

import httpx
import numpy as np
import polars as pl
import pytest

from tests.app.harness import QUICK, Service, eventually, ok, refused
from tests.app.samples import csv_rows, customers, score

LINEAR = {"method": "blend", "members": ["linear"]}


def sample(rows, seed, scale=1):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return pl.DataFrame({"a": scale * a, "b": b, "y": 3 * scale * a + b + noise})


def as_csv(frame):
    return frame.write_csv().encode()


def monitor(api, name, rows, **window):
    eventually(lambda: api.get(f"/models/{name}/monitor", **window)["rows"] >= rows, 60)
    return api.get(f"/models/{name}/monitor", **window)


def send(api, name, ids, actual):
    outcomes = [{"id": id_, "actual": value} for id_, value in zip(ids, actual, strict=True)]
    return api.http.post(f"/models/{name}/outcomes", json={"outcomes": outcomes})


def test_the_loop_on_postgresql_with_two_api_processes(tmp_path, postgres, database_url):
    with Service(tmp_path / "data", workers=2, database_url=database_url, job_niceness=0) as api:
        api.http.headers["Connection"] = "close"  # Each request may then reach either process.
        old = api.upload(as_csv(sample(200, 0).with_columns(pl.col("y") / 2)))
        api.train(old, name="loop", **LINEAR)
        served, ids, predicted = sample(600, 1, scale=3), [f"é'{n}" for n in range(600)], []
        for start in range(0, 600, 20):
            if start == 300:
                postgres.stop()
            if start == 500:
                postgres.start()
            rows = served[start : start + 20].drop("y").to_dicts()
            predicted += ok(api.ask("loop", *rows, ids=ids[start : start + 20]))["predictions"]
        eventually(lambda: send(api, "loop", ids[-1:], served["y"][-1:]).is_success)
        receipt = ok(send(api, "loop", [*ids, "stray"], [*served["y"], 1]))
        assert (receipt["added"], receipt["repeated"], receipt["unknown_ids"]) == (
            599,
            1,
            ["stray"],
        )

        found = monitor(api, "loop", 600)
        assert found["rows"] == found["outcomes"]["rows"] == 600
        assert [c["column"] for c in found["columns"] if c["drifted"]] == ["a"]
        live, errors = found["outcomes"], served["y"].to_numpy() - predicted
        assert live["score"] == pytest.approx(np.sqrt(np.mean(errors**2)))
        assert live["score"] > 2 * live["promised_score"]
        assert live["coverage"] < 0.5 and live["promised_coverage"] == 0.9

        recent = ok(api.http.post("/models/loop/outcomes/dataset"))
        both = ok(
            api.http.post("/datasets/combine", json={"dataset_ids": [old["id"], recent["id"]]})
        )
        retraining = {"dataset_id": both["id"], "time_limit": 30}
        job = api.finish(ok(api.http.post("/models/loop/retrain", json=retraining)))
        assert (both["rows"], job["status"], job["warnings"]) == (800, "succeeded", [])
        later = api.upload(as_csv(pl.concat([served, sample(300, 2)])))
        duel = {"against": "loop", "dataset_id": later["id"]}
        compared = ok(api.http.post("/models/loop@2/compare", json=duel))
        assert (compared["rows"], compared["verdict"]) == (300, "better")
        ok(api.http.post("/models/loop@2/promote"))
        assert api.get("/models/loop/monitor")["rows"] == 0
        assert api.get("/models/loop@1/monitor")["rows"] == 600


def test_every_protocol_is_counted_and_prometheus_gets_the_flags(api):
    model = api.train(as_csv(sample(500, 0)), name="counted", **LINEAR)
    shifted = sample(3000, 1, scale=4).drop("y")
    rows, tensor = shifted.to_dicts(), {"name": "x", "datatype": "FP64", "shape": [1, 2]}
    ok(api.ask("counted", rows[0]))
    ok(api.ask("counted", *rows))
    ok(score(api, model, as_csv(shifted[:100])))
    ok(api.http.post("/models/counted/invocations", json={"dataframe_records": rows[:10]}))
    ok(api.http.post("/v2/models/counted/infer", json={"inputs": [tensor | {"data": [1, 2]}]}))
    refused(api.ask("counted", {"a": 1}), 422)
    found = monitor(api, "counted", 3112)
    assert found["rows"] == sum(day["rows"] for day in found["days"]) == 3112
    assert found["predictions"]["drifted"] and "a" in found["days"][-1]["drifted"]
    assert api.get("/models/counted/monitor", days=30, until="2020-01-01")["rows"] == 0
    refused(api.http.get("/models/counted/monitor?days=0"), 422, "days")
    gauges = api.http.get("/metrics").text
    for column, flag in (("a", 1.0), ("b", 0.0)):
        labels = f'column="{column}",model="counted",version="1"'
        assert f"foldstack_column_drifted{{{labels}}} {flag}" in gauges


def test_files_carry_ids_and_outcomes_in_their_own_spelling(api):
    model = api.train(customers(), "churned", name="filed", **QUICK)
    file = b"Ref;tenure;plan\n007;1,5;basic\n8;50,25;gold\n9;;plus\n"
    assert ok(score(api, model, file, id_column="ref"))["ids"] == ["007", "8", "9"]
    outcomes, path = b"ref,churned\n007,YES\n8.0,no\n9,\n7,no\n", "/models/filed/outcomes"
    refused(api.http.post(path, content=outcomes), 422, "id_column")
    receipt = ok(api.http.post(path, params={"id_column": "ref"}, files={"file": outcomes}))
    assert (receipt["added"], receipt["unknown_ids"]) == (2, ["7"])
    ok(api.ask("filed", {"tenure": 0, "plan": "plus"}, ids=[8]))  # Its outcome is already known.
    assert ok(send(api, "filed", [8], ["yes"]))["corrected"] == 1
    dataset = ok(api.http.post(f"{path}/dataset"))
    assert api.get(f"/datasets/{dataset['id']}/rows")["items"] == [
        {"id": "007", "tenure": 1.5, "plan": "basic", "churned": "yes"},
        {"id": "8", "tenure": 50.25, "plan": "gold", "churned": "yes"},
    ]
    body = {"model": "filed", "rows": [{"tenure": 1, "plan": "plus"}], "ids": ["x"]}
    [row] = csv_rows(api.http.post("/predict", json=body, headers={"Accept": "text/csv"}))
    assert row["id"] == "x" and ok(send(api, "filed", ["x"], ["no"]))["added"] == 1


def test_bad_input_is_named_and_changes_nothing(api):
    model, row = api.train(as_csv(sample(200, 0)), name="strict", **LINEAR), {"a": 1, "b": 2}
    for ids, word in (
        (["a"], "one id"),
        (["a", "a"], "'a'"),
        (["a", ""], "Row 2"),
        ([1, None], "ids"),
    ):
        refused(api.ask("strict", row, row, ids=ids), 422, word)
    refused(api.ask("strict", row, ids=["a\0b"]), 422, "NUL")
    refused(score(api, model, b"k,a,b\na,1,2\na,1,2\n", id_column="k"), 422, "'a'")
    refused(score(api, model, b"k,a,b\na,1,2\n", id_column="key"), 422, "'key'")
    ok(api.ask("strict", row, row, ids=["p", "q"]))
    refused(send(api, "strict", ["p", "q"], [1, "many"]), 422, "'many'", "row 2")
    refused(send(api, "strict", ["p", "q"], [1, None]), 422, "actual")
    refused(send(api, "strict", ["p", "p"], [1, 2]), 422, "'p'")
    refused(send(api, "strict", [], []), 422, "outcomes")
    refused(send(api, "absent", ["p"], [1]), 404)
    refused(api.http.post("/models/strict/outcomes/dataset"), 422, "no outcomes")
    assert ok(send(api, "strict", ["a"], [1]))["unknown_ids"] == ["a"]
    found = api.get("/models/strict/monitor")
    assert (found["rows"], found["outcomes"]["rows"]) == (2, 0)
    for ids, status in (
        ([model["dataset_id"]] * 2, 422),
        ([model["dataset_id"], "x"], 404),
        ([], 422),
    ):
        refused(api.http.post("/datasets/combine", json={"dataset_ids": ids}), status)
    duel = {"against": "strict", "dataset_id": model["dataset_id"]}
    refused(api.http.post("/models/strict/compare", json=duel), 422, "trained on")


def test_retraining_on_far_fewer_rows_says_so(api):
    api.train(as_csv(sample(500, 0)), name="shrunk", **LINEAR)
    body = {"dataset_id": api.upload(as_csv(sample(60, 1)))["id"]}
    refused(
        api.http.post("/models/shrunk/retrain", json=body | {"time_limit": 0}), 422, "time_limit"
    )
    job = ok(api.http.post("/models/shrunk/retrain", json=body))
    [warning] = job["warnings"]
    assert "60" in warning["message"] and "500" in warning["message"]
    assert warning in api.get(f"/models/{api.finish(job)['model_id']}")["warnings"]


def test_a_locked_database_and_a_crash_delay_no_request_and_lose_no_row(tmp_path):
    with Service(tmp_path / "data", job_niceness=0) as api:
        model, row = api.train(as_csv(sample(200, 0)), name="kept", **LINEAR), {"a": 1, "b": 2}
        file, spool = tmp_path / "data" / "foldstack.sqlite", tmp_path / "data" / "spool"
        with closing(sqlite3.connect(file, timeout=30)) as database:
            database.execute("BEGIN IMMEDIATE")
            ok(score(api, model, b"k,a,b\nfile,1,2\n", id_column="k"))
            ok(api.ask("kept", row, ids=["json"]))
            eventually(lambda: any(b'json\\"' in p.read_bytes() for p in spool.glob("*.json")))
            api.kill()
        api.http = httpx.Client(base_url=api.url, timeout=300, trust_env=False)
        api.start()
        assert ok(send(api, "kept", ["file", "json"], [1, 2]))["added"] == 2
        assert api.get("/models/kept/monitor")["rows"] == 2
        ok(api.http.delete("/models/kept"))
        with closing(sqlite3.connect(file)) as database:
            for table in ("day_counts", "kept_rows", "outcomes"):
                assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
