"""The part of `benchmarks.everything` that needs a running service."""

import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from functools import partial
from importlib import metadata
from pathlib import Path

import joblib
import polars as pl
import psutil
from packaging.requirements import Requirement
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks.everything_cases import DEPTH, MEMBERS, TREES, Case, compare, start_table, timed
from benchmarks.harness import print_header, print_row
from tests.app.harness import FOLDSTACK, Service, environment, ok

MOST_JSON_VALUES = 100_000
IDLE_SECONDS = 5
PLAIN_STACK = ("scikit-learn", "polars", "fastapi", "uvicorn")
PLAIN_IMPORTS = "import sklearn.ensemble, polars, fastapi, uvicorn"
TRAIN_SCRIPT = """import joblib, polars
frame = polars.read_csv("table.csv")
joblib.dump(joblib.load("bag").fit(frame.drop("y").to_numpy(), frame["y"].to_numpy()), "fitted")"""
SCORE_SCRIPT = """import joblib, polars
frame, model = polars.read_csv("table.csv"), joblib.load("vote")
outputs = getattr(model, "predict_proba", model.predict)(frame.drop("y").to_numpy())
frame.hstack(polars.DataFrame(outputs)).write_csv("scored.csv")"""


def forest(case: Case) -> object:
    kinds = (RandomForestClassifier, RandomForestRegressor)
    same = {"max_depth": DEPTH, "max_features": 1.0, "oob_score": True}
    return case.either(*kinds, n_estimators=TREES, n_jobs=-1, **same)


def compare_calls(service: Service, case: Case, folder: Path) -> None:
    csv, task = case.frame.write_csv().encode(), "classification" if case.classes else "regression"
    (folder / "table.csv").write_bytes(csv)

    def post(path: str, content: bytes, accept: str = "*/*", **query: object) -> None:
        headers = {"Accept": accept}
        service.http.post(path, content=content, params=query, headers=headers).raise_for_status()

    def keep() -> None:
        pl.read_csv(csv).write_parquet(folder / "table.parquet")

    upload = partial(post, "/datasets", csv)
    compare(case, "HTTP: upload", upload, "read_csv + write_parquet", keep)
    bag = {"task": task, "method": "bagging", "learner": MEMBERS[1], "n_members": TREES}
    job = {"dataset_id": service.upload(csv)["id"], "target": "y", **bag}
    fit = partial(forest(case).fit, case.x, case.y)
    submit = lambda: ok(service.http.post("/jobs?wait=280", json=job))["model_id"][0]  # noqa: E731
    compare(case, "HTTP: train a bag", submit, "a forest's fit, oob_score", fit)

    part = case.frame.head(5_000)
    blend = {"task": task, "method": "blend", "weights": "uniform", "members": MEMBERS}
    model = service.train(part.write_csv().encode(), **blend)["id"]
    peer = case.vote().fit(part.drop("y").to_numpy(), part["y"].to_numpy())

    def answer(body: bytes) -> None:
        x = pl.DataFrame(json.loads(body)["rows"]).drop("y").to_numpy()
        json.dumps(case.outputs(peer, x).tolist())

    for rows in (case.frame.head(1), case.frame.head(MOST_JSON_VALUES // case.columns)):
        body = json.dumps({"model": model, "rows": rows.to_dicts()}).encode()
        ours, theirs = partial(post, "/predict", body), partial(answer, body)
        compare(case, f"HTTP: JSON rows, {rows.height:,}", ours, "the same with no HTTP", theirs)

    def score() -> None:
        frame = pl.read_csv(csv)
        outputs = case.outputs(peer, frame.drop("y").to_numpy())
        frame.hstack(pl.DataFrame(outputs)).write_csv(io.BytesIO())

    plain, as_csv = timed(score), {"accept": "text/csv"}
    for name, asked in {
        "CSV": as_csv,
        "JSON": {},
        "Parquet": {"accept": "application/vnd.apache.parquet"},
        "CSV, coverage": as_csv | {"coverage": 0.9},
        "CSV, members": as_csv | {"members": True},
    }.items():
        ours = partial(post, "/predict", csv, model=model, **asked)
        compare(case, f"HTTP: file to {name}", ours, "read_csv, predict, write_csv", plain)

    joblib.dump(peer, folder / "vote")
    joblib.dump(forest(case), folder / "bag")
    fields = [
        word for key, value in bag.items() for word in ("--set", f"{key}={json.dumps(value)}")
    ]
    run = partial(
        subprocess.run,
        cwd=folder,
        env=environment(url=service.url),
        check=True,
        capture_output=True,
    )
    for words, script in (
        (["train", "table.csv", "--target", "y", *fields], TRAIN_SCRIPT),
        (["predict", model, "table.csv", "--output", "scored.csv"], SCORE_SCRIPT),
    ):
        ours, theirs = partial(run, [FOLDSTACK, *words]), [sys.executable, "-c", script]
        compare(case, f"foldstack {words[0]}", ours, "a script", partial(run, theirs))


def installed_mb(names: Iterable[str]) -> float:
    """Of these distributions and all that they need."""
    waiting, sizes = [Requirement(name) for name in names], {}
    while waiting:
        wanted = waiting.pop()
        package = metadata.distribution(wanted.name)
        if package.name not in sizes:
            sizes[package.name] = sum(file.size or 0 for file in package.files or ())
            for needed in map(Requirement, package.requires or ()):
                extras = ({"extra": extra} for extra in ("", *wanted.extras))
                if not needed.marker or any(map(needed.marker.evaluate, extras)):
                    waiting.append(needed)
    return sum(sizes.values()) / 1e6


def footprint(service: Service, started: float) -> None:
    """Beside one process that has only imported scikit-learn, polars, FastAPI and uvicorn."""
    healthy = time.perf_counter() - started
    service.train(Case(200, 5, 2).frame.write_csv().encode(), method="bagging", n_members=TREES)
    trained = time.perf_counter() - started
    time.sleep(2)  # for start-up to end in every process
    processes = [psutil.Process(service.process.pid), *service.processes()]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_SECONDS)
    busy = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / IDLE_SECONDS
    memory = sum(process.memory_full_info().pss for process in processes) / 1e6

    script = f"{PLAIN_IMPORTS}, psutil; print(psutil.Process().memory_info().rss / 1e6)"
    started = time.perf_counter()
    plain_memory = float(subprocess.check_output([sys.executable, "-c", script]))
    imports = time.perf_counter() - started
    print_header("Footprint", ["Figure", "Ours", "The plain stack's imports", "Ratio"])
    for figure, ours, plain in (
        ("Seconds to the first answer", healthy, imports),
        ("Seconds to the first model", trained, imports),
        (f"Idle MB, in {len(processes)} processes", memory, plain_memory),
        ("Installed MB", installed_mb(["foldstack"]), installed_mb(PLAIN_STACK)),
    ):
        print_row(figure, ours, plain, f"{ours / plain:.2f}")
    print_row("Idle CPU, % of a core", 100 * busy, "", "")


def measure(cases: list[Case]) -> None:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder) / "data") as service:
        footprint(service, started)
        start_table("Through HTTP and the command line")
        for case in cases:
            compare_calls(service, case, Path(folder))
