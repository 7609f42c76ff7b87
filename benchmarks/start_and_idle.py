"""The first start and the idle service: python -m benchmarks.start_and_idle

It sends the README's three requests to a service with an empty compile cache, and then to one that
finds the cache filled. Memory is the sum of PSS, so no other Python program should be running.
"""

import os
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.harness import print_header, print_row
from tests.app.harness import Service, eventually

CHURN = Path(__file__).parents[1] / "examples" / "churn.csv"
ROW = {"tenure": 3, "plan": "basic", "monthly_fee": 21.5, "support_calls": 4, "autopay": False}
SETTLING_SECONDS = 10
IDLE_SECONDS = 20  # This stands for FOLDSTACK_IDLE_SECONDS, whose default would take too long.


def first_prediction(service: Service) -> None:
    service.train(CHURN.read_bytes(), "churned", name="churn", time_limit=10)
    service.predict("churn", ROW)


def usage(service: Service) -> tuple[float, float]:
    """Return the megabytes and the processor seconds of the processes that are alive."""
    processes = [psutil.Process(service.process.pid), *service.processes()]
    memory = sum(process.memory_full_info().pss for process in processes) / 1e6
    return memory, sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(start: str, data_dir: Path) -> None:
    began = time.perf_counter()
    with Service(data_dir, idle_seconds=IDLE_SECONDS) as service:
        answered = time.perf_counter() - began
        first_prediction(service)
        predicted, (_, cpu) = time.perf_counter() - began, usage(service)
        time.sleep(SETTLING_SECONDS)
        after_work, _ = usage(service)
        eventually(lambda: not service.processes("child") + service.processes("offload.process"))
        idle, _ = usage(service)
        began = time.perf_counter()
        first_prediction(service)
        print_row(start, answered, predicted, cpu, after_work, idle, time.perf_counter() - began)


def main() -> None:
    seconds = ["First response, s", "First prediction, s", "CPU until then, s"]
    memory = ["MB after work", "MB when idle", "The three requests after idling, s"]
    print_header("The first start, and the idle service", ["Compile cache", *seconds, *memory])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "compiled"))
        for start in ("empty", "filled"):
            measure(start, Path(folder, start))


if __name__ == "__main__":
    main()
