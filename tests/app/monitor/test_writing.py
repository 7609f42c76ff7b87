from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

from foldstack.monitor import spool as spools
from foldstack.monitor import writer
from foldstack.monitor.recorder import Recorder, Tally
from foldstack.monitor.spool import RowBatch, Spool, SpoolSegment
from foldstack.services import open_services
from foldstack.settings import Settings
from foldstack.store.monitor_records import DayCountsRecord, KeptRowRecord
from foldstack.store.records import JobRecord, ModelRecord, NameRecord, now


@pytest.fixture(params=["sqlite", "postgresql"])
def services(request, tmp_path):
    url = request.getfixturevalue("database_url") if request.param == "postgresql" else None
    services = open_services(Settings(data_dir=tmp_path, database_url=url))
    shared = {"name": "n", "dataset_id": "d"}
    job = {"promote": False, "target": "y", "method": "auto", "spec": {}, "fingerprint": ""}
    with services.database.write() as session:
        session.add_all([NameRecord(name="n", last_version=1), JobRecord(id="j", **shared, **job)])
        session.flush()
        sizes = {"size_bytes": 0, "summary": {}, "report": {}}
        session.add(ModelRecord(id="m", version=1, job_id="j", **shared, **sizes))
    return services


def total(services):
    with services.database.read() as session:
        return sum(
            writer.unpack_counts(each)[0] for each in session.scalars(sa.select(DayCountsRecord))
        )


def test_a_segment_that_outlives_its_commit_counts_once(services, monkeypatch):
    spool = Spool(services.settings)
    recorder = Recorder(spool)
    recorder.add_tally(Tally("m", np.array([5.0])))
    recorder.add_tally(Tally("deleted", np.array([1.0])))
    recorder.drain()
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
        crash.setattr(Path, "unlink", lambda *_, **__: 1 / 0)
        writer.Writer(services, spool).catch_up()
    assert total(services) == 5 and spool.waiting()
    (spool.folder / "1-damaged-3.json").write_text("{")
    writer.Writer(services, spool).catch_up()
    assert total(services) == 5 and not spool.waiting()


def test_counts_wait_in_memory_while_the_spool_is_full(services, monkeypatch):
    monkeypatch.setattr(spools, "MOST_SEGMENTS", 2)
    spool = Spool(services.settings)
    recorder, writing = Recorder(spool), writer.Writer(services, spool)
    for _ in range(10):
        recorder.add_tally(Tally("m", np.array([1.0])))
        recorder.drain()
    assert len(spool.waiting()) == 2
    writing.catch_up()
    recorder.drain()
    writing.catch_up()
    assert total(services) == 10


def test_rows_are_deleted_after_the_stated_time(services):
    spool = Spool(services.settings)
    batches = [
        RowBatch("n", 1, now() - timedelta(days=days), None, f'{{"{days}": "{{}}"}}')
        for days in (89, 91)
    ]
    spool.publish(spool.draft(SpoolSegment(batches=batches)))
    writer.Writer(services, spool).catch_up()
    writer.delete_expired(services)
    with services.database.read() as session:
        assert list(session.scalars(sa.select(KeptRowRecord.id))) == ["89"]
