"""Predictions over HTTP, beside an empty FastAPI route, MLServer and the idle service.

    python -m benchmarks.serving [--mlserver PYTHON] [--seconds 3]

Needs wrk. PYTHON is that of an environment with mlserver and mlserver-sklearn, whose pins conflict
with Foldstack's; it defaults to $MLSERVER_PYTHON. The service runs with its default settings.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from benchmarks import serving_peers
from benchmarks.harness import print_header, print_row, seconds
from tests.app.harness import ENDLESS, Service, ok

COLUMNS = [f"x{number}" for number in range(20)]
LIKE_THE_PEERS = [
    "ridge",
    {"learner": "forest", "min_leaf": 3, "max_features": 0.33},
    {"learner": "boosting", "learning_rate": 0.08},
]
ROUNDS = 3
WRK_SCRIPT = """
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = [==[%s]==]
local before, after = wrk.body:match("^(.*)UNIQUE_ID(.*)$")
if before then
  local started, sent = os.time(), 0
  request = function()
    sent = sent + 1
    return wrk.format(nil, nil, nil, before .. (sent * 7919 %% 1000003) .. "-" .. started .. after)
  end
end
done = function(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


@dataclass(frozen=True)
class Load:
    per_second: float
    p99_ms: float


@dataclass(frozen=True)
class Wrk:
    folder: Path
    seconds: int

    def run(self, url: str, body: dict, connections: int) -> Load:
        script = self.folder / "request.lua"
        script.write_text(WRK_SCRIPT % json.dumps(body))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{self.seconds}s", "-s", script]
        command += ["--timeout", "60s", url]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        per_second, p99_ms, errors = map(float, printed.splitlines()[-1].split())
        if errors or not per_second:
            sys.exit(f"{url} failed {errors:.0f} requests, and answered {per_second:.0f} a second.")
        return Load(per_second, p99_ms)

    def in_turns(self, connections: int, *requests: tuple[str, dict]) -> list[Load]:
        """Return each request's medians. They take turns, so that machine noise affects all."""
        rounds = [[self.run(*each, connections) for each in requests] for _ in range(ROUNDS)]
        figures = [[(load.per_second, load.p99_ms) for load in loads] for loads in rounds]
        return [Load(*medians) for medians in np.median(figures, axis=0).tolist()]


def table(rows: int, seed: int = 0) -> pl.DataFrame:
    """Two classes, from a signal that is part linear and part not, so all members have a use."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, len(COLUMNS))).round(4)
    signal = x[:, :12].sum(1) / 2 + x[:, 12] * x[:, 13] + 2 * (abs(x[:, 14]) > 0.7) - 1
    y = (signal + rng.normal(size=rows) > 0).astype(int)
    return pl.DataFrame(x, COLUMNS).with_columns(y=y)


def as_csv(frame: pl.DataFrame) -> bytes:
    return frame.write_csv().encode()


@contextmanager
def busy(service: Service) -> Iterator[None]:
    """A job trains, while a CSV file and a large JSON request are scored in turn without pause."""
    batch, done = table(100_000, seed=1), threading.Event()
    rows = json.dumps({"model": "blend", "rows": batch.head(50_000).to_dicts()}).encode()
    file = as_csv(batch)

    def score_both() -> None:
        as_file = {"params": {"model": "blend"}, "content": file, "headers": {"Accept": "text/csv"}}
        service.http.post("/predict", **as_file).raise_for_status()
        service.http.post("/predict", content=rows).raise_for_status()

    def keep_scoring() -> None:
        os.nice(19)  # this thread alone: a real client would not be using the server's cores
        while not done.is_set():
            score_both()

    score_both()
    job = service.running(ok(service.submit(service.upload(file), **ENDLESS)))
    with ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(keep_scoring)
        try:
            yield
        finally:
            done.set()
        ok(service.http.post(f"/jobs/{job['id']}/cancel"))  # a 409 if it had stopped training
        scoring.result()


def small_job(service: Service, row: dict) -> tuple[float, float]:
    """Seconds from POST /jobs to the first prediction, and for scikit-learn's fit at its best."""
    small, seeds = table(1000), count()
    dataset, x, y = service.upload(as_csv(small)), small[COLUMNS].to_numpy(), small["y"].to_numpy()

    def ours() -> None:
        body = {"dataset_id": dataset["id"], "target": "y", "method": "bagging"}
        job = ok(service.http.post("/jobs?wait=60", json=body | {"seed": next(seeds)}))
        service.predict(job["model_id"], row)

    forests = [RandomForestClassifier(100, max_features=1.0, n_jobs=jobs) for jobs in (1, -1)]
    return seconds(ours, 5), min(seconds(lambda f=forest: f.fit(x, y)) for forest in forests)


def measure(service: Service, wrk: Wrk, mlserver_python: Path | None) -> None:
    training = table(5000)
    # Uniform, or a member with no weight would not be served, and the peer would do more work.
    for name, members in (("blend", LIKE_THE_PEERS), ("default", None)):
        service.train(
            as_csv(training), method="blend", weights="uniform", name=name, members=members
        )
    row = table(1, seed=2)[COLUMNS].row(0, named=True)
    body = {"model": "blend", "rows": [row]}
    one_row = (f"{service.url}/predict", body)
    title = "Serving a blend of a linear model, a forest and boosting, on 20 columns"
    print_header(title, ["Work", "Foldstack", "Beside", "Its figure", "Ratio", "Target"])

    def report(work: str, ours: float, peer: str, theirs: float, target: str) -> None:
        print_row(work, ours, peer, theirs, ours / theirs, target)

    rate = "One row, 16 connections (requests/s)"
    with serving_peers.empty_route(wrk.folder) as url:
        with_ids = (one_row[0], body | {"ids": ["UNIQUE_ID"]})  # wrk gives each request its own.
        by_default = (one_row[0], body | {"model": "default"})
        ours, kept, usual, empty = wrk.in_turns(16, one_row, with_ids, by_default, (url, body))
    loads = (("monitored", ours, 0.75), ("with ids", kept, 0.5), ("default members", usual, 0.75))
    for work, load, target in loads:
        peer = "an empty FastAPI route"
        report(f"{rate}, {work}", load.per_second, peer, empty.per_second, f"at least {target}")
    if mlserver_python:
        x, y = training[COLUMNS].to_numpy(), training["y"].to_numpy()
        tensor = {"name": "x", "shape": [1, len(row)], "datatype": "FP64", "data": [*row.values()]}
        with serving_peers.mlserver(mlserver_python, x, y, wrk.folder) as url:
            [peer] = wrk.in_turns(16, (url, {"inputs": [tensor]}))
        report(rate, ours.per_second, "MLServer", peer.per_second, "at least 30")
    else:
        print_row(rate, ours.per_second, "MLServer", "not run: see --mlserver", "", "at least 30")

    alone, why = wrk.in_turns(1, one_row, (one_row[0], body | {"explain": True}))
    plain_ms, explain_ms = 1e3 / alone.per_second, 1e3 / why.per_second
    report("Explain one row (ms)", explain_ms, "a plain request", plain_ms, "at most 100")

    job, fit = small_job(service, row)
    work = "1,000-row bagging job, POST to first prediction (s)"
    report(work, job, "scikit-learn's fit", fit, "at most 1")

    # The empty route shows how much of the wait comes from the system's scheduler.
    with serving_peers.empty_route(wrk.folder) as url, busy(service):
        for connections, idle in ((16, ours), (1, alone)):
            loaded, empty = wrk.in_turns(connections, one_row, (url, body))
            work = f"p99 during a job and a batch, connections: {connections} (ms)"
            report(work, loaded.p99_ms, "the idle service", idle.p99_ms, "at most 5")
            report(work, loaded.p99_ms, "an empty route beside that load", empty.p99_ms, "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlserver", type=Path, default=os.environ.get("MLSERVER_PYTHON"))
    parser.add_argument("--seconds", type=int, default=3, help="of each run of wrk")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk.")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder) / "data") as service:
        python = options.mlserver and options.mlserver.absolute()
        measure(service, Wrk(Path(folder), options.seconds), python)


if __name__ == "__main__":
    main()
