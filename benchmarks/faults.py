"""Kill processes, and freeze and restart PostgreSQL, at seeded moments under a mixed load.

    python -m benchmarks.faults [--kills 100] [--outages 10] [--seed 0]

Exits with an error if anything that got a 2xx was lost, doubled or half-written, or if an outage
failed a prediction or made a job train twice.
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
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.harness import print_header, print_row
from tests.app.harness import Service, csv_bytes, eventually, is_alive, ok
from tests.app.servers import Postgres, running_postgres

VICTIMS = ("api", "worker", "child", "supervisor", "group")
ROWS = 400
NAME = "line"
TAKEOVER_SECONDS = 6
OUTAGE_SECONDS = {"freeze": 8, "restart": 7}  # Each outlasts every deadline and heartbeat.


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
    waits: list[float] = field(default_factory=list)  # of one-row predictions
    faults: list[str] = field(default_factory=list)


class Load:
    """Clients that retry whatever loses its connection, as real ones would.

    With `outages`, they also retry a 503, except for predictions, which must never fail.
    """

    def __init__(self, service: Service, seed: int, outages: bool = False) -> None:
        self.ledger, self._outages = Ledger(), outages
        self._http, self._seed = service.http, seed
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        self._train(random.Random(self._seed))
        self._predict(random.Random(self._seed))
        pauses = {self._train: 0, self._churn: 0.1, self._promote: 0.1, self._predict: 0.02}
        if self._outages:
            pauses[self._predict_many] = 0.2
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
            try:
                response = self._http.request(method, path, **arguments)
            except httpx.TransportError as error:
                assert not self._outages, repr(error)
            else:
                if not (self._outages and response.status_code == 503 and path != "/predict"):
                    return response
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
        if self._outages and self.ledger.jobs:
            body["n_members"] = 1000  # Then an outage usually strikes in mid-training.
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
        x, start = rng.randrange(50, ROWS - 50), time.monotonic()
        response = ok(self._request("POST", "/predict", json={"model": NAME, "rows": [{"x": x}]}))
        assert abs(response["predictions"][0] % 1000 - x) < 20, response
        self.ledger.predictions += 1
        self.ledger.waits.append(time.monotonic() - start)

    def _predict_many(self, rng: random.Random) -> None:
        """A file and a long body both go to an offload process."""
        file = {"params": {"model": NAME}, "content": csv_bytes(x=range(10_000))}
        rows = {"json": {"model": NAME, "rows": [{"x": x} for x in range(10_000)]}}
        response = ok(self._request("POST", "/predict", **rng.choice([file, rows])))
        assert len(response["predictions"]) == 10_000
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


def run_kills(
    folder: Path, kills: int, seed: int
) -> tuple[Ledger, Counter[str], dict[str, list[float]]]:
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


def interrupt(postgres: Postgres, outage: str) -> None:
    if outage == "freeze":
        with postgres.frozen():
            time.sleep(OUTAGE_SECONDS[outage])
    else:
        postgres.stop()
        time.sleep(OUTAGE_SECONDS[outage])
        postgres.start()


def audit_trainings(service: Service, ledger: Ledger) -> Iterator[str]:
    for job_id in ledger.jobs:
        events = service.http.get(f"/jobs/{job_id}/events").text
        if events.count('"Starting') != 1:
            yield f"job {job_id} was trained twice"


def run_outages(folder: Path, outages: int, seed: int) -> Ledger:
    """Two workers run, so that each could wrongly take over the other's job."""
    rng = random.Random(seed)
    settings = {"job_workers": 2, "job_niceness": 0, "takeover_seconds": TAKEOVER_SECONDS}
    with (
        running_postgres() as postgres,
        Service(folder, database_url=f"{postgres.url}/postgres", **settings) as service,
    ):
        eventually(lambda: service.get("/ready")["workers"] == 2)
        load = Load(service, seed, outages=True)
        ledger = load.ledger
        load.start()
        for outage in islice(cycle(OUTAGE_SECONDS), outages):
            time.sleep(rng.uniform(0.5, 1.5))
            interrupt(postgres, outage)
            enough = len(ledger.versions) + 3
            eventually(lambda: len(ledger.versions) >= enough or ledger.faults)  # noqa: B023
        load.stop()
        ledger.faults += [*audit_records(service, ledger), *audit_trainings(service, ledger)]
    return ledger


def report_kills(folder: Path, count: int, seed: int) -> Ledger:
    ledger, kills, recoveries = run_kills(folder, count, seed)
    columns = ["Killed", "Times", "Seconds until three more jobs had succeeded: median", "Worst"]
    print_header("Recovery from kill -9", columns)
    for victim in VICTIMS:
        seconds = recoveries[victim]
        times = (statistics.median(seconds), max(seconds)) if seconds else ("", "")
        print_row(victim, kills[victim], *times)
    return ledger


def report_outages(folder: Path, count: int, seed: int) -> Ledger:
    ledger = run_outages(folder, count, seed)
    columns = ["Outages", "Milliseconds for one row: median", "Worst"]
    print_header("Predictions while PostgreSQL freezes and restarts", columns)
    print_row(count, 1000 * statistics.median(ledger.waits), 1000 * max(ledger.waits))
    return ledger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--outages", type=int, default=10, help="These need PostgreSQL.")
    parser.add_argument("--seed", type=int, default=0)
    arguments, faults = parser.parse_args(), []
    for report, count in ((report_kills, arguments.kills), (report_outages, arguments.outages)):
        if not count:
            continue
        with tempfile.TemporaryDirectory() as folder:
            ledger = report(Path(folder) / "data", count, arguments.seed)
        columns = ["Uploads", "Deletions", "Jobs", "Promotions", "Predictions", "Faults", "Target"]
        print_header("Audit of what was acknowledged", columns)
        counts = map(len, (ledger.levels, ledger.deleted, ledger.jobs))
        print_row(*counts, ledger.promotions, ledger.predictions, len(ledger.faults), 0)
        faults += ledger.faults
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
