"""Reading, typing and profiling a CSV file beside `polars.read_csv`, and encoding rows.

python -m benchmarks.reading [--megabytes 100]
"""

import argparse
import multiprocessing
import tempfile
import threading
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil

from benchmarks.everything_cases import orders
from benchmarks.harness import print_header, print_row, seconds
from ensemble_core.features.schema import Schema
from ensemble_core.tables import read_cells, read_table


def mixed(rows: int) -> pl.DataFrame:
    """Ten decimal columns, five of whole numbers, four categories and a date."""
    rng = np.random.default_rng(0)
    towns = pl.Series(["Lisbon", "Oslo", "New York", "Nairobi", "Lima"])
    return pl.DataFrame(
        {f"amount_{i}": rng.normal(100, 30, rows).round(2 + i % 4) for i in range(10)}
        | {f"count_{i}": rng.integers(0, 10 ** (i + 1), rows) for i in range(5)}
        | {f"town_{i}": towns.gather(rng.integers(0, 5, rows)) for i in range(4)}
        | {"day": pl.Series(rng.integers(18_000, 20_000, rows)).cast(pl.Date)}
    )


def decimals(rows: int) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).normal(size=(rows, 20)).round(6))


def write(make: Callable[[int], pl.DataFrame], megabytes: float, path: Path) -> Path:
    row_bytes = len(make(1000).write_csv()) / 1000
    make(int(megabytes * 1e6 / row_bytes)).write_csv(path)
    return path


def profile(path: Path) -> None:
    read_table(path).describe()


def peak_growth(path: Path) -> int:
    """The most memory that reading adds to a process that has its imports done."""
    read_table(mixed(100).write_csv().encode())
    process, done = psutil.Process(), threading.Event()
    levels = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            levels.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    profile(path)
    done.set()
    watcher.join()
    return max(levels) - levels[0]


def compare_reading(make: Callable[[int], pl.DataFrame], megabytes: float, folder: Path) -> None:
    name = make.__name__
    large = write(make, megabytes, folder / "large.csv")
    small = write(make, megabytes / 10, folder / "small.csv")
    ours, peer = seconds(lambda: profile(large)), seconds(lambda: pl.read_csv(large))
    print_row(f"{name}: seconds", ours, f"polars.read_csv {peer:.3g}", ours / peer, "≤ 3")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        peak = fresh.submit(peak_growth, large).result() / 1e6
    print_row(f"{name}: peak MB", peak, f"the file {megabytes:g}", peak / megabytes, "≤ 5")
    tenth = seconds(lambda: profile(small))
    print_row(f"{name}: seconds", ours, f"a tenth of the rows {tenth:.3g}", ours / tenth, "≤ 10")


def prepare(source: object) -> None:
    table = read_table(source)
    Schema.fit(table, table.names).encode_table(table)


def best(work: Callable[[], object], calls: int) -> float:
    return min(timeit.repeat(work, number=calls, repeat=3)) / calls


def time_encoding(scale: float) -> None:
    frame = mixed(5_000)
    table = read_table(frame)
    schema, dated = Schema.fit(table, table.names[:-1]), Schema.fit(table, table.names)
    rows = table.records()
    one, plain = rows[:1], pd.DataFrame(rows).drop(columns="day")
    few = plain.head(300)
    print_row("One JSON row of 19 values, µs", 1e6 * best(lambda: schema.encode_rows(one), 5_000))
    print_row("The same with a date, µs", 1e6 * best(lambda: dated.encode_rows(one), 5_000))
    print_row("5,000 JSON rows, ms", 1e3 * best(lambda: schema.encode_rows(rows), 2))
    print_row("300 pandas rows, ms", 1e3 * best(lambda: schema.encode_cells(read_cells(few)), 20))
    print_row("Fit and encode 5,000 by 19 in pandas, ms", 1e3 * best(lambda: prepare(plain), 5))
    for shape in ((int(1_000_000 * scale), 50), (1_000, 2_000)):
        array = np.random.default_rng(0).random(shape)
        took = seconds(lambda array=array: prepare(array), repeats=1)
        print_row(f"Fit and encode {shape[0]:,} by {shape[1]:,} in numpy, ms", 1e3 * took)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100)
    megabytes = parser.parse_args().megabytes
    print_header("Read, type and profile a CSV file", ["Figure", "Ours", "Peer", "Ratio", "Target"])
    with tempfile.TemporaryDirectory() as folder:
        for make in (mixed, decimals, orders):
            compare_reading(make, megabytes, Path(folder))
    print_header("From rows to features", ["Figure", "Ours"])
    time_encoding(megabytes / 100)


if __name__ == "__main__":
    main()
