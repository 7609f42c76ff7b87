"""What goes on while the database or the file store does not answer."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from foldstack.errors import Unavailable
from foldstack.settings import Settings
from foldstack.store import database, heartbeat, outages, transfers
from foldstack.store.outages import StorageOutage, outlast
from foldstack.store.storage import open_storage
from tests.app.harness import QUICK, Service, eventually, line, ok, refused
from tests.app.samples import score, shifted
from tests.app.servers import frozen


def migrated(tmp_path, url=None):
    records = database.Database(Settings(data_dir=tmp_path, database_url=url))
    records.migrate()
    return records


def test_the_last_live_version_answers_by_every_route(tmp_path, postgres, database_url):
    with Service(tmp_path / "data", database_url=database_url, job_niceness=0) as service:
        _, new = (service.train(shifted(s), name="steady", **QUICK) for s in (0, 100))
        service.predict("steady", {"x": 1})
        ok(service.http.post("/models/steady@2/promote"))
        service.predict("steady", {"x": 1})
        with postgres.frozen(), ThreadPoolExecutor(1) as pool:
            listing = pool.submit(service.http.get, "/models")
            time.sleep(0.5)  # The leases expire.
            for reference in ("steady", "steady@2", new["id"]):
                assert ok(service.ask(reference, {"x": 1}))["model"] == new["id"]
            assert ok(service.ask("steady", *[{"x": 1}] * 10_000))["model"] == new["id"]
            scored = service.http.post("/predict", params={"model": "steady"}, content=line())
            assert ok(scored)["model"] == new["id"]
            ok(service.ask("steady", {"x": 1}, ids=["kept"]))
            metrics = service.http.get("/metrics").text
            assert "foldstack_database_up 0" in metrics and "foldstack_predicted_rows" in metrics
            refused(listing.result(), 503, "database")
        served = 1 + 3 + 10_000 + 100 + 1
        eventually(lambda: service.get("/models/steady@2/monitor")["rows"] == served, 60)
        ok(service.http.post("/models/steady@1/promote"))
        assert ok(service.ask("steady", {"x": 1}))["model"] != new["id"]


def test_writers_give_up_on_a_locked_file_and_hold_up_no_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "DEADLINE_SECONDS", 0.5)
    records = migrated(tmp_path)
    with closing(sqlite3.connect(tmp_path / "foldstack.sqlite", isolation_level=None)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        with ThreadPoolExecutor(30) as pool:
            writes = [pool.submit(heartbeat.beat, records, "w") for _ in range(30)]
            assert heartbeat.live_workers(records, 10) == set()
            assert all(outages.is_outage(write.exception()) for write in writes)


def test_stuck_uploads_leave_a_process_for_predictions(tmp_path):
    with Service(tmp_path / "data", scorers=1, job_niceness=0) as service:
        model, large = service.train(line(), **QUICK), line(100_000)
        ok(service.send(large))
        [busy] = service.processes("offload.process")
        scratch = service.data_dir / "files" / "scratch"
        with ThreadPoolExecutor(2) as pool, frozen(busy.pid):
            uploads = [pool.submit(service.send, large) for _ in range(2)]
            eventually(lambda: [p.stat().st_size for p in scratch.iterdir()] == [len(large)] * 2)
            assert len(ok(score(service, model, line()))["predictions"]) == 100
        assert all(ok(upload.result()) for upload in uploads)


def test_an_outage_makes_no_worker_look_dead(tmp_path, monkeypatch):
    records, clock = migrated(tmp_path), [1000.0]
    monkeypatch.setattr(heartbeat.time, "time", lambda: clock[0])
    with records.write() as session:
        session.execute(
            sa.text(
                "INSERT INTO workers VALUES ('silent', 'elsewhere', 1, datetime('now', '-1 hour'))"
            )
        )
    ours = heartbeat.Heartbeat(records, "ours", 10)

    def dead_after(*pauses):
        for pause in pauses:
            clock[0] += pause
            ours.beat()
        return ours.dead({"silent", "exited"})

    assert dead_after(0) == {"exited"}
    assert dead_after(2, 2, 2, 30, 2, 2, 2) == {"exited"}
    assert dead_after(2, 2, 2) == {"silent", "exited"}


def test_only_an_outage_is_waited_out_and_that_of_the_store_not_for_ever(monkeypatch):
    monkeypatch.setattr(outages, "RETRY_SECONDS", 0)

    def failing(*errors):
        left = list(errors)

        def task():
            if left:
                raise left.pop(0)
            return "done"

        return task

    assert outlast(failing(sa.exc.TimeoutError(), StorageOutage("down"))) == "done"
    with pytest.raises(StorageOutage):
        outlast(failing(sa.exc.TimeoutError(), StorageOutage("down")), storage_seconds=0)
    with pytest.raises(Unavailable, match="bucket"):
        outlast(failing(Unavailable("no such bucket")))


def test_a_stalled_s3_has_a_deadline_and_a_job_waits_it_out(tmp_path, bucket, monkeypatch):
    url = "s3://tests/foldstack"
    storage = open_storage(Settings(data_dir=tmp_path / "copies", storage_url=url))
    monkeypatch.setattr(transfers, "STALL_SECONDS", 0.3)
    with Service(tmp_path / "data", storage_url=url, job_niceness=0) as service:
        dataset = service.upload(line())
        with bucket.frozen():
            job = ok(service.submit(dataset, **QUICK))
            with storage.scratch() as file:
                file.write_text("trained")
                for call in (
                    lambda: storage.put(file, "models/m"),
                    lambda: storage.local("models/m"),
                    lambda: storage.delete("models/m"),
                    storage.check,
                ):
                    with pytest.raises(StorageOutage, match="did not answer"):
                        call()
            eventually(lambda: "Waiting for an outage to end" in service.log())
        job = service.finish(job)
        assert service.predict(job["model_id"], {"x": 50}) == pytest.approx([100.5], abs=5)
        assert service.http.get(f"/jobs/{job['id']}/events").text.count('"Starting') == 1
