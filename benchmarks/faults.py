"""Kill processes at seeded moments under a mixed load, then audit the records and the files.

    python -m benchmarks.faults [--kills 100] [--seed 0]

Exits with an error if anything that got a 2xx was lost, doubled or half-written.
"""

import argparse
import random
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.harness import print_header, print_row
from tests.app.harness import Service, csv_bytes, eventually, is_alive, ok

VICTIMS = ("api", "worker", "child", "supervisor", "group")
ROWS = 400
NAME = "line"


@dataclass
class Ledger:
    """What the service has acknowledged. A dataset's line, y = x + level, marks its models."""

    levels: dict[str, int] = field(default_factory=dict)
    deleted: set[str] = field(default_factory=set)
    jobs: dict[str, str] = field(default_factory=dict)  # to its dataset
    versions: list[int] = field(default_factory=list)
    live: int = 1
    promotions: int = 0
    predictions: int = 0
    faults: list[str] = field(default_factory=list)


class Load:
    """Clients that retry whatever loses its connection, as real ones would."""

    def __init__(self, service: Service, seed: int) -> None:
        self.ledger = Ledger()
        self._http, self._seed = service.http, seed
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        self._train(random.Random(self._seed))
        pauses = {self._train: 0, self._churn: 0.1, self._promote: 0.1, self._predict: 0.02}
        for number, (action, pause) in enumerate([*pauses.items(), (self._train, 0)], 1):
            rng = random.Random(f"{self._seed}-{number}")
            thread = threading.Thread(target=self._repeat, args=(action, pause, rng), daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, action: Callable, pause: float, rng: random.Random) -> None:
        while not self._stopping.wait(pause):
            try:
                action(rng)
            except AssertionError as error:
                self.ledger.faults.append(f"{action.__name__}: {error}")

    def _request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        while True:
            with suppress(httpx.TransportError):
                return self._http.request(method, path, **arguments)
            time.sleep(0.05)

    def _upload(self, rng: random.Random) -> str:
        level = 1000 * rng.randrange(1, 1000)
        content = csv_bytes(x=range(ROWS), y=range(level, level + ROWS))
        dataset = ok(self._request("POST", "/datasets", content=content))
        self.ledger.levels[dataset["id"]] = level
        return dataset["id"]

    def _churn(self, rng: random.Random) -> None:
        dataset_id = self._upload(rng)
        response = self._request("DELETE", f"/datasets/{dataset_id}")
        assert response.status_code in (204, 404), response.text  # 404: the first try got through
        self.ledger.deleted.add(dataset_id)

    def _train(self, rng: random.Random) -> None:
        dataset_id = self._upload(rng)
        body = {"dataset_id": dataset_id, "target": "y", "method": "bagging", "name": NAME}
        key = {"Idempotency-Key": dataset_id}
        job = ok(self._request("POST", "/jobs", json=body, headers=key))
        self.ledger.jobs[job["id"]] = dataset_id
        while job["status"] in ("queued", "running"):
            job = ok(self._request("GET", f"/jobs/{job['id']}", params={"wait": 30}))
        assert job["status"] == "succeeded", job["error"]
        self.ledger.versions.append(
            ok(self._request("GET", f"/models/{job['model_id']}"))["version"]
        )

    def _promote(self, rng: random.Random) -> None:
        before = ok(self._request("GET", f"/models/{NAME}"))["version"]
        assert before == self.ledger.live, f"version {before} is live, not {self.ledger.live}"
        version = rng.choice(self.ledger.versions)
        ok(self._request("POST", f"/models/{NAME}@{version}/promote"))
        self.ledger.live = version
        self.ledger.promotions += 1

    def _predict(self, rng: random.Random) -> None:
        x = rng.randrange(50, ROWS - 50)
        response = ok(self._request("POST", "/predict", json={"model": NAME, "rows": [{"x": x}]}))
        assert abs(response["predictions"][0] % 1000 - x) < 20, response
        self.ledger.predictions += 1


def kill(service: Service, victim: str) -> list[psutil.Process]:
    """Returns the processes that must now end."""
    if victim in ("group", "supervisor"):
        doomed = service.processes()
        if victim == "group":
            service.kill()
        else:
            service.process.kill()
            service.process.wait()
            eventually(service.port_is_free)
        service.launch()
        return doomed
    process, *_ = eventually(lambda: service.processes(victim))
    doomed = [process, *process.children()]
    process.kill()
    return doomed


def audit_records(service: Service, ledger: Ledger) -> Iterator[str]:
    def everything(path: str) -> dict[str, Any]:
        return {item["id"]: item for item in service.get(path, limit=100_000)["items"]}

    datasets, jobs, models = map(everything, ("/datasets", "/jobs", "/models"))
    yield from (f"lost dataset {i}" for i in ledger.levels.keys() - ledger.deleted - set(datasets))
    yield from (f"undeleted dataset {i}" for i in ledger.deleted & set(datasets))
    for dataset_id in datasets:
        if len(service.get(f"/datasets/{dataset_id}/rows", limit=ROWS)["items"]) != ROWS:
            yield f"half-written dataset {dataset_id}"
    yield from (f"lost or doubled job {i}" for i in ledger.jobs.keys() ^ set(jobs))
    trained = {job["model_id"]: ledger.levels[job["dataset_id"]] for job in jobs.values()}
    yield from (f"lost or doubled model {i}" for i in trained.keys() ^ set(models))
    if sorted(model["version"] for model in models.values()) != list(range(1, len(models) + 1)):
        yield "a version number was skipped or used twice"
    for model_id in trained.keys() & set(models):
        if abs(service.predict(model_id, {"x": 200})[0] - 200 - trained[model_id]) > 20:
            yield f"model {model_id} predicts from another dataset"
        if not service.http.get(f"/models/{model_id}/held-out").is_success:
            yield f"model {model_id} has no held-out predictions"
    if service.get(f"/models/{NAME}")["version"] != ledger.live:
        yield "the last promotion was lost"


def audit_files(folder: Path) -> Iterator[str]:
    with closing(sqlite3.connect(folder / "foldstack.sqlite")) as database:
        if database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
            yield "the database is damaged"
        ids = database.execute("SELECT id FROM datasets UNION SELECT id FROM models").fetchall()
    files = Counter(path.name.partition(".")[0] for path in folder.glob("files/*/*"))
    expected = Counter({record_id: 2 for (record_id,) in ids})
    yield from (f"stray file of {record_id}" for record_id in files - expected)
    yield from (f"missing file of {record_id}" for record_id in expected - files)


def run(folder: Path, kills: int, seed: int) -> tuple[Ledger, Counter[str], dict[str, list[float]]]:
    rng = random.Random(seed)
    victims = [VICTIMS[number % len(VICTIMS)] for number in range(kills)]
    rng.shuffle(victims)
    recoveries, doomed = defaultdict(list), []
    with Service(folder) as service:
        load = Load(service, seed)
        ledger = load.ledger
        load.start()
        for victim in victims:
            time.sleep(rng.uniform(0, 0.5))
            doomed += kill(service, victim)
            start, enough = time.monotonic(), len(ledger.versions) + 3  # two may be in flight
            if rng.random() < 0.8:  # else the next kill strikes in mid-recovery
                eventually(lambda: len(ledger.versions) >= enough or ledger.faults)  # noqa: B023
                recoveries[victim].append(time.monotonic() - start)
        load.stop()
        doomed += service.processes()
        ledger.faults += audit_records(service, ledger)
    ledger.faults += [f"orphan process {process.pid}" for process in doomed if is_alive(process)]
    with Service(folder, sweep_seconds=0.5, job_workers=0):
        time.sleep(1.5)
    ledger.faults += audit_files(folder)
    return ledger, Counter(victims), recoveries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ledger, kills, recoveries = run(Path(folder) / "data", arguments.kills, arguments.seed)

    columns = ["Killed", "Times", "Seconds until three more jobs had succeeded: median", "Worst"]
    print_header("Recovery from kill -9", columns)
    for victim in VICTIMS:
        seconds = recoveries[victim]
        times = (statistics.median(seconds), max(seconds)) if seconds else ("", "")
        print_row(victim, kills[victim], *times)
    columns = ["Uploads", "Deletions", "Jobs", "Promotions", "Predictions", "Faults", "Target"]
    print_header("Audit of what was acknowledged", columns)
    counts = map(len, (ledger.levels, ledger.deleted, ledger.jobs))
    print_row(*counts, ledger.promotions, ledger.predictions, len(ledger.faults), 0)
    if ledger.faults:
        sys.exit("\n".join(ledger.faults))


if __name__ == "__main__":
    main()
