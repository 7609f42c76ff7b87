import json
import shutil
import subprocess
from pathlib import Path

import pytest

from foldstack.backup import folder
from foldstack.errors import Conflict
from foldstack.services import open_services
from foldstack.settings import Settings
from foldstack.store.records import DatasetRecord
from tests.app.harness import FOLDSTACK, QUICK, Service, environment, line, ok

FIRST_RELEASE = Path(__file__).parents[2] / "stored/0.1.0"


def command(*words, **settings):
    words = [FOLDSTACK, *map(str, words)]
    return subprocess.run(words, env=environment(**settings), capture_output=True, text=True)


def listed(api):
    return [api.get(path) for path in ("/datasets", "/models")]


def add_dataset(services, name):
    fields = {"rows": 1, "size_bytes": 1, "options": {}, "columns": [], "warnings": []}
    record = DatasetRecord(id=name, name=name, **fields)
    sources = {key: services.storage.scratch_folder / key[-5:] for key in keys_of(name)}
    for path in sources.values():
        path.write_text(name)
    with services.files.adding(sources) as session:
        session.add(record)


def keys_of(name):
    return [f"datasets/{name}.parquet", f"datasets/{name}.upload"]


def files_in(backup):
    return sorted(str(path.relative_to(backup / "files")) for path in backup.glob("files/*/*"))


def test_a_backup_of_a_running_service_serves_and_takes_up_its_jobs(tmp_path):
    data = shutil.copytree(FIRST_RELEASE / "data", tmp_path / "data")
    rows = json.loads((FIRST_RELEASE / "expected.json").read_text())["rows"]
    (data / "api-key").write_text("made earlier\n")
    with Service(data, job_workers=0) as api:
        job = ok(api.submit(api.upload(line()), **QUICK))
        before, predicted = listed(api), api.predict("blend", *rows)
        done = command("backup", tmp_path / "backup", data_dir=data)
        assert done.returncode == 0, done.stderr
    shutil.rmtree(data)
    assert (tmp_path / "backup/api-key").read_text() == "made earlier\n"
    with Service(tmp_path / "backup") as api:
        assert api.predict("blend", *rows) == predicted
        assert api.get("/datasets") == before[0]
        assert api.finish(job)["status"] == "succeeded"


def test_a_backup_goes_into_postgresql_and_s3_and_comes_back(tmp_path, database_url, bucket):
    old = shutil.copytree(FIRST_RELEASE / "data", tmp_path / "old")
    records = (old / "foldstack.sqlite").read_bytes()
    rows = json.loads((FIRST_RELEASE / "expected.json").read_text())["rows"]
    folder.back_up(Settings(data_dir=old), tmp_path / "first")
    assert (old / "foldstack.sqlite").read_bytes() == records

    remote = {"database_url": database_url, "storage_url": "s3://tests/foldstack"}
    done = command("restore", tmp_path / "first", data_dir=tmp_path / "remote", **remote)
    assert done.returncode == 0, done.stderr
    with Service(tmp_path / "remote", **remote) as api:
        api.train(line(), **QUICK)
        before, predicted = listed(api), api.predict("blend", *rows)
        done = command("backup", tmp_path / "second", data_dir=tmp_path / "elsewhere", **remote)
        assert done.returncode == 0, done.stderr
    with Service(tmp_path / "second", job_workers=0) as api:
        assert (listed(api), api.predict("blend", *rows)) == (before, predicted)


def test_counts_kept_rows_and_outcomes_go_into_postgresql_and_come_back(tmp_path, database_url):
    def send_outcome(api, id_):
        body = {"outcomes": [{"id": id_, "actual": 3}]}
        return ok(api.http.post("/models/watched/outcomes", json=body))

    with Service(tmp_path / "data") as api:
        api.train(line(), name="watched", **QUICK)
        ok(api.ask("watched", {"x": 1}, {"x": 50}, ids=["early", "late"]))
        assert send_outcome(api, "early")["added"] == 1
        before = api.get("/models/watched/monitor")
        assert (before["rows"], before["outcomes"]["rows"]) == (2, 1)
        folder.back_up(Settings(data_dir=tmp_path / "data"), tmp_path / "first")
    remote = Settings(data_dir=tmp_path / "remote", database_url=database_url)
    assert folder.restore(remote, tmp_path / "first") == []
    assert folder.back_up(remote, tmp_path / "second") == []
    with Service(tmp_path / "second", job_workers=0) as api:
        assert api.get("/models/watched/monitor") == before
        assert send_outcome(api, "early")["repeated"] == send_outcome(api, "late")["added"] == 1


def test_what_is_deleted_meanwhile_leaves_no_record_and_no_file(tmp_path, monkeypatch):
    services = open_services(Settings(data_dir=tmp_path / "data"))
    add_dataset(services, "kept")
    add_dataset(services, "deleted")
    copy_files = folder._copy_files

    def delete_first(*arguments):
        monkeypatch.undo()
        with services.files.removing(keys_of("deleted")) as session:
            session.delete(session.get(DatasetRecord, "deleted"))
        return copy_files(*arguments)

    monkeypatch.setattr(folder, "_copy_files", delete_first)
    assert folder.back_up(services.settings, tmp_path / "backup") == []
    assert files_in(tmp_path / "backup") == keys_of("kept")
    with open_services(Settings(data_dir=tmp_path / "backup")).database.read() as session:
        assert session.get(DatasetRecord, "kept") and not session.get(DatasetRecord, "deleted")


def test_a_lost_file_is_named_and_nothing_is_overwritten(tmp_path):
    services = open_services(Settings(data_dir=tmp_path / "data"))
    add_dataset(services, "damaged")
    services.storage.delete("datasets/damaged.upload")
    assert folder.back_up(services.settings, tmp_path / "backup") == ["datasets/damaged.upload"]
    with pytest.raises(Conflict, match="not empty"):
        folder.back_up(services.settings, tmp_path / "backup")
    with pytest.raises(Conflict, match="already has datasets"):
        folder.restore(services.settings, tmp_path / "backup")
    assert files_in(tmp_path / "backup") == ["datasets/damaged.parquet"]
