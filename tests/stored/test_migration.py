"""A release's data folder migrates with nothing lost, and its models join the loop."""

import json
import shutil
import sqlite3
from contextlib import closing

from tests.app.harness import Service, ok
from tests.stored.test_releases import each_release

TABLES = ("datasets", "jobs", "job_events", "names", "models")


def records(folder):
    with closing(sqlite3.connect(folder / "foldstack.sqlite")) as database:
        database.row_factory = sqlite3.Row
        return {
            table: [dict(row) for row in database.execute(f"SELECT * FROM {table} ORDER BY 1")]
            for table in TABLES
        }


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("files/*/*")}


@each_release
def test_every_record_and_file_survives_and_the_loop_works(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    folder, rows = shutil.copytree(release / "data", tmp_path / "data"), expected["rows"]
    before = records(folder)
    with Service(folder) as api:
        for table, after in records(folder).items():
            assert before[table] and len(after) == len(before[table])
            assert all(now | then == now for now, then in zip(after, before[table], strict=True))
        assert files(folder) == files(release / "data")

        for name in expected["models"]:
            # What a release recorded counts too, until it is too old for the monitor.
            earlier = counts(api.get(f"/models/{name}/monitor"))
            ok(api.ask(name, *rows, ids=[row["code"] for row in rows]))
            target = api.get(f"/models/{name}")["target"]
            outcomes = [{"id": row["code"], "actual": row[target]} for row in rows]
            ok(api.http.post(f"/models/{name}/outcomes", json={"outcomes": outcomes}))
            found = api.get(f"/models/{name}/monitor")
            assert counts(found) == [count + len(rows) for count in earlier]
            assert found["columns"] and not any(each["drifted"] for each in found["columns"])
        recent = ok(api.http.post("/models/blend/outcomes/dataset"))
        ids = [expected["dataset"], recent["id"]]
        both = ok(api.http.post("/datasets/combine", json={"dataset_ids": ids}))
        assert api.get(f"/datasets/{both['id']}/rows", offset=120)["items"] == rows_with_ids(rows)


def counts(monitor):
    return [monitor["rows"], (monitor["outcomes"] or {}).get("rows_scored", 0)]


def rows_with_ids(rows):
    return [row | {"id": row["code"]} for row in rows]
