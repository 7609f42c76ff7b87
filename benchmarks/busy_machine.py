"""An upload and a scored file beside two busy processes, divided by their time without them.

    python -m benchmarks.busy_machine [--rows 300000]

On Linux everything is held to two cores, so that the busy processes leave none free.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import print_header, print_row, seconds
from tests.app.harness import QUICK, Service

TARGET = 4


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            command = [sys.executable, "-c", "while True: pass"]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


def table(rows: int) -> bytes:
    x = np.random.default_rng(0).normal(size=(rows, 10)).round(4)
    file = io.BytesIO()
    pl.DataFrame(x).with_columns(y=x[:, 0] * x[:, 1] + x[:, 2]).write_csv(file)
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    content = table(parser.parse_args().rows)
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    with tempfile.TemporaryDirectory() as folder, Service(Path(folder) / "data") as service:
        query = {"model": service.train(table(2000), **QUICK)["id"]}
        post = service.http.post
        work = {
            "Upload": lambda: post("/datasets", content=content).raise_for_status(),
            "Score": lambda: post("/predict", params=query, content=content).raise_for_status(),
        }
        columns = ["Work", "Idle, s", "Busy, s", "Ratio", "Target"]
        print_header(f"A file of {len(content) / 1e6:.0f} MB beside two busy processes", columns)
        for name, request in work.items():
            request()
            idle = seconds(request, 5)
            with busy_processes(2):
                busy = seconds(request, 5)
            print_row(name, idle, busy, busy / idle, f"at most {TARGET}")


if __name__ == "__main__":
    main()
