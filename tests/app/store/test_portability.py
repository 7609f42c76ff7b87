"""The records and files open on databases and stores that are set up as other people have them."""

import shutil
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from pydantic import ValidationError

from foldstack.errors import Unavailable
from foldstack.services import exit_on_store_errors, open_services
from foldstack.settings import Settings
from foldstack.store.records import NameRecord
from foldstack.store.storage import open_storage
from tests.app.harness import Service, refused


def run_sql(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def failure(**settings):
    with pytest.raises(SystemExit) as stop, exit_on_store_errors():
        open_services(Settings(**settings))
    assert "\n" not in stop.value.code
    return stop.value.code


def test_a_folder_from_a_newer_sqlite_needs_nothing_new(tmp_path):
    settings = Settings(data_dir=tmp_path)
    open_services(settings)
    with closing(sqlite3.connect(settings.sqlite_file, isolation_level=None)) as database:
        database.execute("PRAGMA writable_schema = ON")
        old, new = "strftime('%s','now') * 1000", "unixepoch('subsec') * 1000"
        database.execute("UPDATE sqlite_master SET sql = replace(sql, ?, ?)", (old, new))
    services = open_services(settings)
    with services.database.write() as session:
        assert "subsec" not in str(session.scalars(sa.text("SELECT sql FROM sqlite_master")).all())
        assert session.scalar(sa.text("PRAGMA fullfsync")) == 1
        services.queue.enqueue(session, "job")


def test_a_user_who_cannot_create_tables_is_told_what_to_grant(tmp_path, database_url):
    user, name = f"user_{uuid.uuid4().hex}", database_url.rpartition("/")[2]
    settings = {"data_dir": tmp_path, "database_url": database_url.replace("postgres@", f"{user}@")}
    run_sql(database_url, f"CREATE USER {user}", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    for grant in ("SCHEMA public", f"DATABASE {name}"):
        assert "GRANT CREATE" in failure(**settings)
        run_sql(database_url, f"GRANT CREATE ON {grant} TO {user}")
    open_services(Settings(**settings))


@pytest.mark.parametrize("revision", ["0001", "a1b2c3"])
def test_another_applications_migrations_are_left_alone(tmp_path, database_url, revision):
    run_sql(database_url, f"CREATE TABLE alembic_version AS SELECT '{revision}' AS version_num")
    for _ in range(2):
        services = open_services(Settings(data_dir=tmp_path, database_url=database_url))
    with services.database.read() as session:
        assert session.scalar(sa.text("SELECT version_num FROM alembic_version")) == revision
        assert session.get(NameRecord, "churn") is None


def test_the_first_releases_version_table_is_still_used(tmp_path, database_url):
    settings = Settings(data_dir=tmp_path, database_url=database_url)
    open_services(settings)
    run_sql(database_url, "ALTER TABLE foldstack_version RENAME TO alembic_version")
    assert not sa.inspect(open_services(settings).database.engine).has_table("foldstack_version")


def test_another_applications_table_is_named(tmp_path, database_url):
    run_sql(database_url, "CREATE TABLE jobs (id int)")
    said = failure(data_dir=tmp_path, database_url=database_url)
    assert '"jobs"' in said and "database of its own" in said


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_writers_take_turns_at_any_default_isolation(tmp_path, database_url, level):
    name = database_url.rpartition("/")[2]
    run_sql(database_url, f"ALTER DATABASE {name} SET default_transaction_isolation = '{level}'")
    settings = Settings(data_dir=tmp_path, database_url=database_url)
    databases = [open_services(settings).database for _ in range(3)]
    with databases[0].write() as session:
        session.add(NameRecord(name="churn", last_version=0))

    def count_up(database):
        for _ in range(20):
            with database.write() as session:
                session.get(NameRecord, "churn").last_version += 1

    with ThreadPoolExecutor() as pool:
        list(pool.map(count_up, databases))
    with databases[0].read() as session:
        assert session.get(NameRecord, "churn").last_version == 60
    with sa.create_engine(databases[0].url).connect() as as_dbos_connects:
        assert as_dbos_connects.get_isolation_level() == "READ COMMITTED"


def test_a_password_with_an_at_sign_must_be_encoded():
    assert Settings(database_url="postgresql://me:p%40ss@db/name?user=a@b")
    with pytest.raises(ValidationError, match="PGPASSWORD"):
        Settings(database_url="postgresql://me:p@ss@db/name")


def test_the_port_that_kubernetes_sets_is_ignored(monkeypatch):
    monkeypatch.setenv("FOLDSTACK_PORT", "tcp://10.96.0.7:80")
    assert Settings().port == 8000


def test_a_folder_that_cannot_be_written_is_not_ready(tmp_path):
    with Service(tmp_path / "data", job_workers=0) as api:
        assert api.get("/ready")
        shutil.rmtree(api.data_dir / "files")
        (api.data_dir / "files").touch()  # Permissions would not stop root.
        refused(api.http.get("/ready"), 503, "cannot be written")


def test_a_key_for_one_prefix_is_enough(tmp_path, bucket, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "prefix-id")
    monkeypatch.setattr(type(bucket), "cachable", False)  # An earlier instance has another key.

    def check(prefix):
        open_storage(Settings(data_dir=tmp_path, storage_url=f"s3://tests/{prefix}")).check()

    check("allowed")
    with pytest.raises(Unavailable, match="policy"):
        check("other")
