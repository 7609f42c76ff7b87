"""A real `foldstack serve` on loopback, and a client for it."""

import contextlib
import csv
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

FOLDSTACK = str(Path(sys.executable).with_name("foldstack"))
QUICK = {"method": "bagging", "n_members": 10}
ENDLESS = {"method": "bagging", "learner": "mlp", "n_members": 10_000}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=120):
    """What `condition` returns, as soon as that is truthy."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return result


def csv_bytes(**columns):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue().encode()


def line(rows=100):
    """A table in which y = 2x + 0.5."""
    return csv_bytes(x=range(rows), y=[2 * x + 0.5 for x in range(rows)])


def ok(response):
    """The body of a successful response, which must be strict JSON."""

    def refuse(token):
        raise AssertionError(f"{token} is not JSON")

    assert response.is_success, f"{response.status_code} {response.text[:500]}"
    return json.loads(response.text, parse_constant=refuse) if response.content else None


def refused(response, status, *words):
    """Assert a problem response with this status, whose detail holds all the words."""
    assert response.status_code == status, f"{response.status_code} {response.text[:500]}"
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert all(word in problem["detail"] for word in words), problem["detail"]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def environment(**settings):
    """This process's environment, with no FOLDSTACK_* variable but those of the settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FOLDSTACK_")}
    return inherited | {f"FOLDSTACK_{name.upper()}": str(v) for name, v in settings.items()}


class Command:
    """A `foldstack` command in a process group of its own. Keywords are settings."""

    def __init__(self, command, data_dir, cwd=None, **settings):
        self.command, self.data_dir, self.cwd = command, Path(data_dir), cwd
        self.env = environment(data_dir=data_dir, **settings)
        self.log_path = self.data_dir.with_name(f"{self.data_dir.name}-{command}.log")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        return self.launch()

    def launch(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [FOLDSTACK, self.command],
                env=self.env,
                cwd=self.cwd,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        return self

    def stop(self):
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        self.kill()

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.process.wait()

    def signal_all(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def log(self):
        return self.log_path.read_text()

    def processes(self, role=""):
        """Its live descendants, or only those in one role: `api`, `worker` or `child`."""
        found = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(
                    word.startswith("foldstack.") and word.endswith(role)
                    for word in process.cmdline()
                ):
                    found.append(process)
        return found


class Service(Command):
    """`foldstack serve`. It keeps its port across restarts."""

    def __init__(self, data_dir, cwd=None, **settings):
        self.port = free_port()
        super().__init__("serve", data_dir, cwd, port=self.port, **settings)
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=300, trust_env=False)

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def start(self):
        self.launch()
        try:
            eventually(self._is_up)
        except BaseException:
            self.kill()
            raise
        return self

    def _is_up(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(httpx.TransportError):
            return self.http.get("/health").is_success

    def port_is_free(self):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", self.port)):
            return True

    def get(self, path, **query):
        return ok(self.http.get(path, params=query))

    def metric(self, name, **labels):
        """The sum of the samples in `/metrics` that have this name and these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (s for family in families for s in family.samples if s.name == name)
        return sum(s.value for s in samples if labels.items() <= s.labels.items())

    def send(self, content, filename="table.csv", **query):
        return self.http.post("/datasets", files={"file": (filename, content)}, params=query)

    def upload(self, content, filename="table.csv", **query):
        return ok(self.send(content, filename, **query))

    def submit(self, dataset, target="y", **fields):
        body = {"dataset_id": dataset["id"], "target": target, **fields}
        return self.http.post("/jobs", json=body)

    def finish(self, job):
        return self.get(f"/jobs/{job['id']}", wait=280)

    def running(self, job):
        eventually(lambda: self.get(f"/jobs/{job['id']}")["status"] == "running", 280)
        return job

    def train(self, data, target="y", **fields):
        """Train on a dataset or on a file's bytes, and return the model."""
        dataset = self.upload(data) if isinstance(data, bytes) else data
        job = self.finish(ok(self.submit(dataset, target, **fields)))
        assert job["status"] == "succeeded", job
        return self.get(f"/models/{job['model_id']}")

    def ask(self, model, *rows, **options):
        reference = model if isinstance(model, str) else model["id"]
        return self.http.post("/predict", json={"model": reference, "rows": rows, **options})

    def predict(self, model, *rows):
        return ok(self.ask(model, *rows))["predictions"]
