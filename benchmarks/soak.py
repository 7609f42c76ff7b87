"""Predictions without pause while jobs train and are promoted: errors, and memory over time.

    python -m benchmarks.soak [--seconds 600]

Exits with an error if a request or a job fails.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.harness import print_header, print_row
from tests.app.harness import Service, csv_bytes, ok

COLUMNS = [f"x{number}" for number in range(10)]
CLIENTS = 4
ROLES = ("api", "worker", "child")


def table(rows: int) -> bytes:
    x = np.random.default_rng(0).normal(size=(len(COLUMNS), rows)).round(4)
    return csv_bytes(**dict(zip(COLUMNS, x, strict=True)), y=x[0] * x[1] + np.sin(x[2]))


def predict_until(service: Service, end: float) -> tuple[int, int]:
    """Return the number of requests sent, and how many of them failed."""
    made = failed = 0
    row = dict.fromkeys(COLUMNS, 0.5)
    while time.monotonic() < end:
        made += 1
        try:
            failed += not service.ask("soak", row).is_success
        except httpx.TransportError:
            failed += 1
    return made, failed


def train_until(service: Service, dataset: dict, old: dict, end: float) -> int:
    """Replace the live model again and again, as a team does week after week."""
    jobs = 0
    while time.monotonic() < end:
        jobs += 1
        new = service.train(dataset, method="blend", name="soak", seed=jobs, promote=True)
        ok(service.http.delete(f"/models/{old['id']}"))
        old = new
    return jobs


def megabytes(service: Service, role: str) -> float:
    sizes = [0]
    for process in service.processes(role):
        with suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_info().rss)
    return max(sizes) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    seconds = parser.parse_args().seconds

    with tempfile.TemporaryDirectory() as folder, Service(Path(folder) / "data") as service:
        dataset = service.upload(table(5000))
        first = service.train(dataset, method="blend", name="soak")
        end = time.monotonic() + seconds
        with ThreadPoolExecutor(CLIENTS + 1) as pool:
            training = pool.submit(train_until, service, dataset, first, end)
            clients = [pool.submit(predict_until, service, end) for _ in range(CLIENTS)]
            samples = []
            while time.monotonic() < end:
                samples.append([megabytes(service, role) for role in ROLES])
                time.sleep(seconds / 200)
    made, failed = np.sum([client.result() for client in clients], axis=0)

    print_header("Predictions during training", ["Seconds", "Jobs", "Requests", "Errors", "Target"])
    print_row(seconds, training.result(), f"{made:,}", failed, 0)
    quarters = np.array([np.median(part, axis=0) for part in np.array_split(samples, 4)])
    columns = ["Process", "First quarter", "Second", "Third", "Last", "Last / second", "Target"]
    print_header("Resident memory, median MB", columns)
    for role, sizes in zip(ROLES, quarters.T, strict=True):
        print_row(role, *sizes, sizes[3] / sizes[1], "under 1.1")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
