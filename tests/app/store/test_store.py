import os
import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from ensemble_core.report import Report
from foldstack.errors import Conflict, ServiceError, Unavailable
from foldstack.models.registry import publish
from foldstack.services import open_services
from foldstack.settings import Settings
from foldstack.store.database import count
from foldstack.store.heartbeat import beat
from foldstack.store.records import JobRecord, LooseFileRecord, ModelRecord, NameRecord, Record
from foldstack.store.storage import open_storage
from tests.app.harness import environment


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return {"data_dir": tmp_path / "data"}
    return {"data_dir": tmp_path / "data", "database_url": request.getfixturevalue("database_url")}


@pytest.fixture
def services(settings):
    return open_services(Settings(**settings))


def stored(services):
    return sorted(path.name for path in services.storage.folder.glob("*/*"))


def scratch_file(services, name):
    path = services.storage.scratch_folder / name
    path.write_text(name)
    return path


def test_the_migrations_build_the_tables_of_the_records(services):
    with services.database.engine.connect() as connection:
        ours = {"include_name": lambda name, kind, _: kind != "table" or name in tables}
        tables = Record.metadata.tables
        assert not compare_metadata(
            MigrationContext.configure(connection, opts=ours), Record.metadata
        )


def test_processes_can_migrate_at_the_same_moment(settings):
    script = "from foldstack.services import *; print(); input(); start_services()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command, env = [sys.executable, "-u", "-c", script], environment(**settings)
    processes = [subprocess.Popen(command, env=env, **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        os.write(process.stdin.fileno(), b"\n")
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0, 0]


def test_records_from_a_newer_release_are_refused(services):
    table = "alembic_version" if services.database.is_sqlite else "foldstack_version"
    with services.database.write() as session:
        session.execute(sa.text(f"UPDATE {table} SET version_num = '9999'"))
    with pytest.raises(ServiceError, match="newer Foldstack"):
        services.database.migrate()


def test_a_job_that_runs_twice_publishes_once(services):
    fields = {"dataset_id": "d", "target": "y", "method": "auto", "spec": {}, "fingerprint": ""}
    with services.database.write() as session:
        session.add(JobRecord(id="j", name="churn", promote=False, **fields))

    def run():
        files = scratch_file(services, "a"), scratch_file(services, "b")
        return publish(services, "j", dict.fromkeys(Report.model_fields), *files)

    model = run()
    with pytest.raises(Conflict):
        run()
    with services.database.read() as session:
        assert count(session, ModelRecord) == session.get(NameRecord, "churn").last_version == 1
    assert stored(services) == [f"{model.id}.held-out.parquet", f"{model.id}.joblib"]


def test_the_sweep_takes_only_what_a_crash_left(services):
    with services.files.adding({"models/kept": scratch_file(services, "a")}):
        pass
    crashing = services.files.adding({"models/unrecorded": scratch_file(services, "b")})
    with pytest.raises(SystemExit), crashing:
        raise SystemExit  # which, like a kill, skips the cleaning up
    scratch_file(services, "half-uploaded")
    (services.storage.folder / "models/of-another-database").touch()

    services.files.sweep(3600)
    assert stored(services) == ["half-uploaded", "kept", "of-another-database", "unrecorded"]
    services.files.sweep(0)
    assert stored(services) == ["kept", "of-another-database"]


def test_a_file_swept_on_its_way_in_gets_no_record(services, monkeypatch):
    put = services.storage.put
    monkeypatch.setattr(services.storage, "put", lambda *a: (put(*a), services.files.sweep(0)))
    adding = services.files.adding({"models/slow": scratch_file(services, "a")})
    with pytest.raises(Unavailable), adding:
        pytest.fail("the record's transaction was opened")


def test_others_can_write_while_a_file_is_being_deleted(services, monkeypatch):
    with services.files.adding({"models/old": scratch_file(services, "a")}):
        pass
    delete = services.storage.delete
    monkeypatch.setattr(
        services.storage, "delete", lambda key: (beat(services.database, "w"), delete(key))
    )
    with services.files.removing(["models/old"]):
        pass
    assert (stored(services), services.live_workers()) == ([], {"w"})


def test_a_deletion_that_fails_is_finished_by_the_sweep(services, monkeypatch):
    with services.files.adding({"models/old": scratch_file(services, "a")}):
        pass
    with monkeypatch.context() as patch:
        patch.setattr(services.storage, "delete", lambda key: 1 / 0)
        with services.files.removing(["models/old"]):
            pass
    assert stored(services) == ["old"]
    services.files.sweep(0)
    with services.database.read() as session:
        assert (stored(services), count(session, LooseFileRecord)) == ([], 0)


@pytest.mark.parametrize("url", ["~/kept", "file://~/kept", "file:{}/kept", "local://{}/kept"])
def test_a_folder_can_be_named_in_any_usual_way(url, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    storage = open_storage(Settings(data_dir=tmp_path / "data", storage_url=url.format(tmp_path)))
    assert storage.folder == tmp_path / "kept"


def test_an_object_store_serves_another_machine_from_its_own_copy(tmp_path):
    url = f"memory://{tmp_path.name}"
    ours, theirs = (open_storage(Settings(data_dir=tmp_path / m, storage_url=url)) for m in "ab")
    with ours.scratch() as source:
        source.write_text("trained")
        ours.put(source, "models/m")
    assert theirs.local("models/m") == tmp_path / "b/copies/models/m"
    assert theirs.local("models/m").read_text() == ours.local("models/m").read_text() == "trained"
    ours.delete("models/m")
    with pytest.raises(FileNotFoundError):
        ours.local("models/m")
