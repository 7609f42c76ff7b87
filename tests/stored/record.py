"""Record what this release stores, for every later release to open.

    python -m tests.stored.record

Run it once for a release that changes a stored format, and never again for an earlier one.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tests.app.harness import Service, csv_bytes, ok
from tests.stored import record_library

SMALL = [
    "linear",
    "knn",
    {"learner": "kernel", "steps": 5, "hidden": 4},
    {"learner": "mlp", "hidden": [8], "epochs": 20},
    {"learner": "forest", "n_trees": 3},
    {"learner": "boosting", "rounds": 8, "made_features": True},
    {"learner": "column", "columns": ["guess"]},
]
# Between them, every kind of member, combiner and column.
JOBS = {
    "blend": {"target": "price", "method": "blend", "members": SMALL, "weights": "uniform"},
    "bag": {"target": "size", "method": "bagging", "n_members": 3, "vote": "hard"},
    "stack": {"target": "sold", "method": "stack", "members": SMALL[:2], "metric": "f1"},
    "gate": {"target": "price", "method": "stack", "members": SMALL[:2], "meta": "gate"},
    "text": {"target": "price", "method": "select", "members": ["text"]},
    "quantile": {
        "target": "price",
        "quantile": 0.8,
        "exposure": "area",
        "time_limit": 2,
        "ignore": ["note"],
    },
    "deviance": {
        "target": "price",
        "method": "stack",
        "members": ["ridge"],
        "metric": "tweedie_deviance",
    },
    "auto": {"target": "sold", "max_latency_ms": 0.001, "ignore": ["note"]},
}


def table(rows=120):
    rng = np.random.default_rng(0)
    area, words = rng.uniform(20, 200, rows).round(1), ["bright", "quiet", "damp", "new", "old"]
    return csv_bytes(
        code=[f"h{i}" for i in range(rows)],
        area=area,
        guess=(3 * area + rng.normal(0, 30, rows)).round(),
        town=rng.choice(["Ayr", "Bath", "Cork", ""], rows),
        garden=rng.choice(["true", "false"], rows),
        listed=np.datetime64("2024-01-01") + rng.integers(365, size=rows),
        note=[f"a {' and '.join(rng.choice(words, 5))} house to see" for _ in range(rows)],
        size=np.array(["s", "m", "l"])[np.digitize(area + rng.normal(0, 20, rows), [70, 140])],
        sold=np.where(area + rng.normal(0, 40, rows) > 130, "yes", "no"),
        price=(3 * area + rng.normal(0, 20, rows)).round(1),
    )


def outputs(model, rows):
    return model.outputs(model.features_of(rows)).tolist()


def main():
    home = Path(__file__).with_name(version("foldstack"))
    home.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        with Service(Path(scratch) / "data") as api:
            dataset = api.upload(table(), "houses.csv")
            rows, answers = api.get(f"/datasets/{dataset['id']}/rows", limit=5)["items"], {}
            for name, fields in JOBS.items():
                model = api.train(dataset, name=name, **fields)
                reply = ok(api.ask(name, *rows, coverage=0.8))
                answers[name] = {"score": model["score"], "reply": reply}
            # Later migrations then have the monitor's records to move as well.
            ok(api.ask("gate", *rows, ids=list(range(len(rows)))))
            ok(api.http.post("/models/gate/outcomes", json={"outcomes": [{"id": 0, "actual": 9}]}))
            (home / "blend.joblib").write_bytes(api.http.get("/models/blend/download").content)
        with closing(sqlite3.connect(api.data_dir / "foldstack.sqlite")) as database:
            database.execute("VACUUM")
        shutil.copytree(api.data_dir, home / "data")
    expected = {"dataset": dataset["id"], "rows": rows, "models": answers, "files": {}}
    for name, model, frame in record_library.models():
        model.save(home / f"{name}.joblib")
        last = frame.drop("y").tail(5).to_dicts()
        expected["files"][name] = {"rows": last, "outputs": outputs(model, last)}
    (home / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
