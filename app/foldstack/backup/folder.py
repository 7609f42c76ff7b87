"""A backup is a data folder, with SQLite and plain files, whatever the service itself uses."""

import shutil
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from foldstack.backup import records
from foldstack.errors import Conflict, NotFound, Unavailable
from foldstack.services import open_services
from foldstack.settings import Settings
from foldstack.store.database import Database
from foldstack.store.folders import flush
from foldstack.store.outages import outlast
from foldstack.store.queue import JobQueue
from foldstack.store.records import DatasetRecord, ModelRecord
from foldstack.store.storage import Storage, open_storage

MAX_SNAPSHOTS = 20
STORAGE_OUTAGE_SECONDS = 30


def back_up(settings: Settings, folder: Path) -> list[str]:
    """Write a backup to a new or empty folder. Return the files that the service has lost."""
    if settings.database_url is None and not settings.sqlite_file.exists():
        raise NotFound(f"There are no records in {settings.data_dir}; give --data-dir.")
    if folder.exists() and any(folder.iterdir()):
        raise Conflict(f"{folder} is not empty; back up to a new folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            return _write_backup(settings, _in_folder(settings, folder), Path(drafts))
    except BaseException:
        shutil.rmtree(folder / "files", ignore_errors=True)
        _in_folder(settings, folder).key_file.unlink(missing_ok=True)
        raise


def _write_backup(settings: Settings, backup: Settings, drafts: Path) -> list[str]:
    source, files = Database(settings), open_storage(backup)
    # An object store's files are downloaded beside the backup, and not into the service's folder.
    beside = settings.model_copy(update={"data_dir": drafts})
    stored = open_storage(beside if settings.storage_url else settings)
    keys: set[str] = set()
    for _ in range(MAX_SNAPSHOTS):
        draft = _snapshot(source, settings, drafts)
        keys, earlier = _file_keys(draft), keys
        for key in earlier - keys:
            files.delete(key)
        lost = _copy_files(
            (key for key in keys if not (files.folder / key).exists()), stored, files
        )
        # A file outlives its record, so one that is missing while its record stands was lost.
        if not lost or lost <= _file_keys(source):
            break
        draft.engine.dispose()
    else:
        raise Unavailable("Datasets or models kept being deleted during the backup; try again.")
    _copy_key(settings, backup)
    _finish(draft, backup, drafts)
    return sorted(lost)


def _finish(draft: Database, backup: Settings, drafts: Path) -> None:
    """Write the records last, as one file, so that a folder that has them is a whole backup."""
    queue = JobQueue(draft, None)
    queue.migrate()
    with draft.write() as session:
        records.requeue(session, queue)
    whole = drafts / "whole.sqlite"
    with draft.engine.connect() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(whole),))
    draft.engine.dispose()
    whole.chmod(0o600)
    flush(whole)
    whole.replace(backup.sqlite_file)
    flush(backup.data_dir)


def restore(settings: Settings, folder: Path) -> list[str]:
    """Copy a backup into a database that has no records. Return the files that it lacks."""
    backup = _in_folder(settings, folder)
    if not backup.sqlite_file.exists():
        raise NotFound(f"{folder} is not a whole backup: it has no {backup.sqlite_file.name}.")
    services = open_services(settings)
    with tempfile.TemporaryDirectory(dir=settings.data_dir) as drafts:
        draft = _snapshot(Database(backup), settings, Path(drafts))
        draft.migrate()
        names = records.table_names(draft)
        with services.database.read() as session:
            records.require_empty(session.connection(), names)
        lost = _copy_files(_file_keys(draft), open_storage(backup), services.storage)
        _copy_key(backup, settings)
        with records.at_one_moment(draft) as reading, services.database.write() as session:
            records.require_empty(session.connection(), names)
            records.copy_rows(reading, session.connection(), names)
            records.requeue(session, services.queue)
        draft.engine.dispose()
    return sorted(lost)


def _in_folder(settings: Settings, folder: Path) -> Settings:
    local = {"data_dir": folder.absolute(), "database_url": None, "storage_url": None}
    return settings.model_copy(update=local)


def _snapshot(source: Database, settings: Settings, drafts: Path) -> Database:
    draft = Database(_in_folder(settings, Path(tempfile.mkdtemp(dir=drafts))))
    records.snapshot(source, draft)
    return draft


def _file_keys(database: Database) -> set[str]:
    """Only ids are read, since the records may be those of an earlier release."""
    with database.read() as session:
        datasets = [DatasetRecord(id=i) for i in session.scalars(sa.select(DatasetRecord.id))]
        models = [ModelRecord(id=i) for i in session.scalars(sa.select(ModelRecord.id))]
    return {
        *(key for each in datasets for key in (each.upload_key, each.table_key)),
        *(key for each in models for key in (each.model_key, each.held_out_key)),
    }


def _copy_files(keys: Iterable[str], source: Storage, target: Storage) -> set[str]:
    """Return the keys of the files that are missing."""
    return {
        key
        for key in keys
        if not outlast(partial(_copy_file, key, source, target), STORAGE_OUTAGE_SECONDS)
    }


def _copy_file(key: str, source: Storage, target: Storage) -> bool:
    with target.scratch() as copy:
        try:
            shutil.copyfile(source.local(key), copy)
        except FileNotFoundError:
            return False
        target.put(copy, key)
    source.drop_copy(key)
    target.drop_copy(key)
    return True


def _copy_key(source: Settings, target: Settings) -> None:
    if source.key_file.exists() and not target.key_file.exists():
        target.key_file.touch(mode=0o600)
        shutil.copyfile(source.key_file, target.key_file)
        flush(target.key_file)
