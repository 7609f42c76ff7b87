"""Real servers on loopback. A test that needs one is skipped if it is not installed."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

from tests.app.harness import eventually, free_port


@contextlib.contextmanager
def running(command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def frozen(pid):
    """Suspend a server and its children. Their connections stay open, and nothing answers."""
    server = psutil.Process(pid)
    server.suspend()
    processes = [server, *server.children(recursive=True)]
    try:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.folder, self.port = programs, folder, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}"
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c timezone=Asia/Tokyo"
        self._run("pg_ctl", "start", "--wait", "--log=log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def frozen(self):
        pid = Path(self.folder, "postmaster.pid").read_text().partition("\n")[0]
        return frozen(int(pid))

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)


def find_initdb():
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return shutil.which("initdb") or max(installed, default=None)


@contextlib.contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        server = Postgres(Path(find_initdb()).parent, folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    if not find_initdb():
        pytest.skip("PostgreSQL is not installed")
    with running_postgres() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres.url}/{name}"


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """An empty bucket named `tests`. Processes that the test starts can reach it, and no other."""
    s3fs = pytest.importorskip("s3fs", reason="the s3 extra is not installed")
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS, the S3 server, is not installed")
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "ENDPOINT_URL": endpoint,
        "ACCESS_KEY_ID": "test-id",
        "SECRET_ACCESS_KEY": "test-secret",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with running(_seaweedfs(tmp_path, port), cwd=tmp_path) as server:
        eventually(lambda: _answers(endpoint))
        store = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
        store.mkdir("tests")
        # After its first write, the server stalls others for 15 s while it makes more volumes.
        while len(list(tmp_path.glob("tests_*.dat"))) < 2:
            store.pipe("tests/first", os.urandom(20_000))
        store.pipe("tests/first", os.urandom(20_000))
        store.rm_file("tests/first")
        store.frozen = lambda: frozen(server.pid)
        yield store


def _seaweedfs(folder, port):
    options = {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 16,
        "volume.max": 32,
        "s3": "true",
        "s3.config": _identities(folder),
        "s3.port.iceberg": 0,
    }
    for part in ("master", "volume", "filer", "s3"):
        options |= {f"{part}.port": free_port(), f"{part}.port.grpc": free_port()}
    options["s3.port"] = port
    return ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]


def _identities(folder):
    """The key `test-id` may do anything, and `prefix-id` may use only `tests/allowed/`."""
    rights = {
        "test-id": ["Admin", "Read", "Write", "List"],
        "prefix-id": ["Read:tests/allowed/*", "Write:tests/allowed/*"],
    }
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": "test-secret"}], "actions": a}
        for key, a in rights.items()
    ]
    path = folder / "identities.json"
    path.write_text(json.dumps({"identities": identities}))
    return path


def _answers(url):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False)


@pytest.fixture
def dask_cluster(tmp_path):
    """A client of a scheduler with two workers, each a process of its own."""
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    with (
        distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
