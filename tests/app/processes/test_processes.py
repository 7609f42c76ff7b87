"""Starting, stopping and killing."""

import signal
import socket
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from foldstack.processes.supervisor import stored_api_key
from foldstack.settings import Settings
from tests.app.harness import (
    ENDLESS,
    FOLDSTACK,
    QUICK,
    Service,
    environment,
    eventually,
    free_port,
    is_alive,
    line,
    ok,
    refused,
)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Started where a user keeps modules that are named like ours."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("app", "foldstack", "ensemble_core", "json"):
        (folder / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    with Service(folder / "data", cwd=folder, max_queued_jobs=2, job_niceness=1) as service:
        yield service


@pytest.fixture
def endless(service):
    job = service.running(ok(service.submit(service.upload(line()), **ENDLESS)))
    yield job
    service.http.post(f"/jobs/{job['id']}/cancel")


def restarted(service, job):
    """Wait for the job to be running anew."""
    before = service.get(f"/jobs/{job['id']}")["started_at"]
    return lambda: eventually(lambda: service.get(f"/jobs/{job['id']}")["started_at"] != before)


def all_gone(processes):
    return eventually(lambda: not any(map(is_alive, processes)))


def failure_of(*arguments, **settings):
    command, env = [FOLDSTACK, *arguments], environment(**settings)
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    [sentence] = set(result.stderr.splitlines())
    return sentence


def test_the_child_has_low_priority_and_nothing_but_the_api_listens(service, endless):
    [child] = service.processes("child")
    assert child.nice() == min(19, psutil.Process().nice() + 1)
    connections = [c for process in service.processes() for c in process.net_connections()]
    assert {c.laddr for c in connections if c.status == "LISTEN"} == {("127.0.0.1", service.port)}
    assert service.get("/ready") == {"status": "ok", "workers": 1}


def test_a_full_queue_says_when_to_retry(service, endless):
    dataset = service.upload(line())
    queued = [ok(service.submit(dataset, **QUICK)) for _ in range(2)]
    reply = service.submit(dataset, **QUICK)
    refused(reply, 429, "2 jobs")
    assert int(reply.headers["retry-after"]) > 0
    for job in queued:
        ok(service.http.post(f"/jobs/{job['id']}/cancel"))


def test_a_killed_api_is_replaced_and_the_job_runs_on(service, endless):
    before = service.get(f"/jobs/{endless['id']}")["started_at"]
    [api] = service.processes("api")
    api.kill()
    eventually(lambda: set(service.processes("api")) - {api})
    job = service.get(f"/jobs/{endless['id']}")
    assert (job["status"], job["started_at"]) == ("running", before)


def test_a_killed_worker_takes_its_child_along_and_the_job_runs_again(service, endless):
    wait_for_rerun = restarted(service, endless)
    [worker], children = service.processes("worker"), service.processes("child")
    worker.kill()
    all_gone(children)
    wait_for_rerun()


def test_a_killed_supervisor_leaves_no_orphan(service, endless):
    wait_for_rerun, processes = restarted(service, endless), service.processes()
    service.process.kill()
    all_gone(processes)
    service.start()
    wait_for_rerun()


def test_a_job_that_keeps_dying_fails_with_the_cause_and_the_worker_carries_on(service, endless):
    for last in (False, False, True):
        wait_for_rerun = restarted(service, endless)
        service.processes("child")[0].kill()
        if not last:
            wait_for_rerun()
    job = service.finish(endless)
    assert job["status"] == "failed"
    assert "SIGKILL" in job["error"] and "memory" in job["error"]
    assert service.train(line(), **QUICK)


def test_the_queue_stores_the_names_that_earlier_releases_did(service):
    job_id = service.train(line(), **QUICK)["job_id"]
    query = """
        SELECT w.name, w.queue_name, w.application_version, step.function_name
        FROM workflow_status w JOIN operation_outputs step USING (workflow_uuid)
        WHERE workflow_uuid = ?
    """
    with closing(sqlite3.connect(service.data_dir / "foldstack.sqlite")) as database:
        stored = eventually(lambda: database.execute(query, [job_id]).fetchall())
    assert stored == [("run_job", "training", "1", "Worker.start.<locals>.train")]


def test_a_job_that_sleeps_past_its_time_limit_carries_on(service):
    job = service.running(ok(service.submit(service.upload(line()), time_limit=2, **ENDLESS)))
    path = f"/jobs/{job['id']}"
    started = eventually(lambda: (now := service.get(path))["progress"] and now["started_at"])
    service.signal_all(signal.SIGSTOP)
    time.sleep(4)
    service.signal_all(signal.SIGCONT)
    job = service.finish(job)
    assert (job["status"], job["started_at"]) == ("succeeded", started)
    assert service.get(f"/models/{job['model_id']}")["seconds"] < 4


@pytest.mark.parametrize("ctrl_c", [True, False], ids=["Ctrl-C", "SIGTERM"])
def test_stopping_drains_requests_and_keeps_the_job(service, endless, ctrl_c):
    wait_for_rerun, processes = restarted(service, endless), service.processes()
    content = line()
    head = f"POST /datasets HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(content)}\r\n\r\n"
    with (
        socket.create_connection(("127.0.0.1", service.port)) as upload,
        service.http.stream("GET", f"/jobs/{endless['id']}/events") as events,
    ):
        upload.sendall(head.encode() + content[:10])
        eventually(lambda: list(service.data_dir.glob("files/scratch/*")))
        service.signal_all(signal.SIGINT) if ctrl_c else service.process.terminate()
        assert b"event: end" not in events.read()
        if ctrl_c:  # A process may see Ctrl-C only after the supervisor has told it to stop.
            service.signal_all(signal.SIGINT)
            time.sleep(1)
        upload.sendall(content[10:])
        assert upload.recv(12) == b"HTTP/1.1 201"
    assert service.process.wait(60) == 0
    assert not any(map(is_alive, processes))
    assert not (service.data_dir / "foldstack.sqlite-wal").exists()
    assert "Traceback" not in service.log()
    service.start()
    wait_for_rerun()


def test_several_api_processes_and_a_memory_limit(tmp_path):
    with Service(tmp_path / "data", workers=2, job_memory_mb=50, job_niceness=0) as service:
        with ThreadPoolExecutor(8) as pool:
            dataset, *_ = pool.map(service.upload, [line()] * 24)
        assert (len(service.processes("api")), service.get("/datasets")["total"]) == (2, 24)
        assert "50 MB" in service.finish(ok(service.submit(dataset, **ENDLESS)))["error"]


def test_what_stops_a_start_is_one_sentence(service, tmp_path):
    assert str(service.port) in failure_of("serve", port=service.port, data_dir=tmp_path)
    assert "FOLDSTACK_MAX_UPLOAD_MB" in failure_of("serve", max_upload_mb="lots")
    assert "FOLDSTACK_DATABASE_URL" in failure_of("serve", database_url="mysql://127.0.0.1/x")
    nobody = f"postgresql://me:secret@127.0.0.1:{free_port()}/x"
    sentence = failure_of("worker", database_url=nobody, data_dir=tmp_path)
    assert "database" in sentence and "secret" not in sentence


def test_a_made_key_is_kept_private_and_never_printed(tmp_path, capsys):
    settings = Settings(data_dir=tmp_path / "data")
    key, path = stored_api_key(settings), tmp_path / "data/api-key"
    assert len(key) >= 32 and stored_api_key(settings) == key
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    said = capsys.readouterr().err
    assert str(path) in said and key not in said


@pytest.mark.parametrize(
    ("host", "loopback"),
    [("localhost", True), ("::1", True), ("127.0.0.2", True), ("0.0.0.0", False), ("", False)],
)
def test_which_addresses_need_no_key(host, loopback):
    assert Settings(host=host).on_loopback == loopback


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", FOLDSTACK, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in result.stderr.splitlines()}
    assert "serve" in result.stdout and "typer" in imported
    assert not imported & {"numpy", "polars", "pydantic", "fastapi", "sqlalchemy"}
