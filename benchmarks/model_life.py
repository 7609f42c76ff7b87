"""A forecasting model's life, from upload to comparison, on a table and on one ten times as long.

    python -m benchmarks.model_life [--shops 30]

Each shop has 730 days to train on, and 60 later ones. Time should grow no faster than the rows.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import print_header, print_row
from ensemble_core import Options, load
from foldstack import Client
from tests.app.harness import FOLDSTACK, Service, environment

DAYS, LATER_DAYS = 730, 60


def sales(shops: int) -> pl.DataFrame:
    rng, days = np.random.default_rng(0), DAYS + LATER_DAYS
    step, shop = np.repeat(np.arange(days), shops), np.tile(np.arange(shops), days)
    price, is_offer = rng.uniform(1, 3, len(step)).round(2), rng.random(len(step)) < 0.2
    level = rng.uniform(50, 500, shops)[shop] * (1 + 0.2 * np.sin(step / 58) + 0.1 * (step % 7))
    return pl.DataFrame(
        {
            "day": np.datetime64("2022-01-01") + step,
            "shop": shop.astype(str),
            "region": np.array(list("NESW"))[shop % 4],
            "price": price,
            "offer": is_offer,
            "sold": rng.poisson(level * (1 + 0.3 * is_offer) / price),
        }
    )


def measure(service: Service, shops: int, folder: Path) -> dict[str, float]:
    client, name, times = Client(service.url, progress=False), f"sales{shops}", {}
    frame, file, scored = sales(shops), folder / f"{name}.joblib", folder / "later.csv"
    past, later = frame[: DAYS * shops], frame[DAYS * shops :].with_row_index("id")
    rows = later.drop("sold")
    rows.write_csv(scored)

    def timed(work: str, call: Callable[[], object]) -> object:
        began = time.perf_counter()
        result = call()
        times[work] = time.perf_counter() - began
        return result

    def command(*words: object) -> None:
        env = environment(url=service.url)
        subprocess.run([FOLDSTACK, *map(str, words)], env=env, check=True, capture_output=True)

    dataset = timed("Upload", lambda: client.upload(past))
    timed("Find the structure", lambda: client.preview(dataset, target="sold"))
    timed("Train `auto` for 10 s", lambda: client.train(dataset, "sold", name, time_limit=10))
    bag = timed(
        "Train a default bag", lambda: client.train(dataset, "sold", name, method="bagging")
    )
    timed("Predict with intervals", lambda: client.predict(name, rows, coverage=0.9))
    timed("Predict with ids", lambda: client.predict(name, rows, id_column="id"))
    timed("Predict with reasons", lambda: client.predict(name, rows, reasons=3))
    output = folder / "scored.csv"
    timed(
        "Predict by the command line", lambda: command("predict", name, scored, "--output", output)
    )
    timed("Evaluate by segment", lambda: client.evaluate(name, later, by="region"))
    timed("A column's effect", lambda: client.effects(name, "price"))
    outcomes = later.select("id", actual="sold")
    timed("Send outcomes", lambda: client.outcomes(name, outcomes))
    timed("Monitor", lambda: client.monitor(name))
    recent = timed("Make a dataset of outcomes", lambda: client.outcomes_dataset(name))
    timed("Combine", lambda: client.combine(dataset, recent))
    timed("Compare", lambda: client.compare(bag["id"], name, recent))
    timed("Download", lambda: client.download(name, file))
    timed("Import", lambda: client.import_model(file, name))
    model = timed("Load in the library", lambda: load(file))
    answer = lambda: model.answer(model.schema.encode(rows), Options(coverage=0.9))  # noqa: E731
    answer()  # The first call loads the compiled loops.
    timed("Predict with intervals in the library", answer)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shops", type=int, default=30)
    shops = parser.parse_args().shops
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder, "data")) as service:
        # The smallest table starts the processes, and loads the compiled loops.
        _, small, large = (measure(service, n, Path(folder)) for n in (3, shops, 10 * shops))
    sizes = [f"{DAYS * n:,} and {LATER_DAYS * n:,} rows, s" for n in (shops, 10 * shops)]
    print_header("A forecasting model's life, through the client", ["Work", *sizes])
    for work in small:
        print_row(work, small[work], large[work])


if __name__ == "__main__":
    main()
