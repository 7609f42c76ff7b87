"""The servers that `serving` measures beside Foldstack. All listen on loopback only."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

from tests.app.harness import eventually, free_port

# Foldstack predicts one row on one thread. More OpenMP threads would only slow the peer down.
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}
# Run by MLServer's own Python, so that its scikit-learn can read the file.
FIT_BLEND = """
import joblib, numpy as np
from sklearn import ensemble, linear_model

members = {
    "linear": linear_model.LogisticRegression(),
    "forest": ensemble.RandomForestClassifier(100, max_features=0.5, random_state=0),
    "boosting": ensemble.HistGradientBoostingClassifier(random_state=0),
}
blend = ensemble.VotingClassifier(list(members.items()), voting="soft")
joblib.dump(blend.fit(np.load("x.npy"), np.load("y.npy")), "model.joblib")
"""

empty_app = FastAPI()


class Rows(BaseModel):
    model: str
    rows: list[dict[str, Any]]


@empty_app.post("/predict")
async def do_nothing(body: Rows) -> dict[str, list[float]]:
    return {"predictions": [0.0]}


@contextmanager
def _serving(command: list[Any], ready_url: str, folder: Path) -> Iterator[None]:
    log = folder / "peer.log"

    def is_ready() -> bool:
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(ready_url, trust_env=False).is_success
        return False

    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=folder, env=ONE_THREAD, stdout=output, stderr=output
        ) as process,
    ):
        try:
            eventually(is_ready)
            yield
        finally:
            process.kill()


@contextmanager
def empty_route(folder: Path) -> Iterator[str]:
    """The URL of a FastAPI route that parses the body and does nothing, with no access log."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"{__name__}:empty_app", "--no-access-log"]
    command += [f"--app-dir={Path(__file__).parents[1]}", "--host=127.0.0.1", f"--port={port}"]
    with _serving(command, f"http://127.0.0.1:{port}/openapi.json", folder):
        yield f"http://127.0.0.1:{port}/predict"


@contextmanager
def mlserver(python: Path, x: np.ndarray, y: np.ndarray, folder: Path) -> Iterator[str]:
    """The URL at which MLServer serves a blend of the default blend's three kinds of member."""
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    subprocess.run([python, "-c", FIT_BLEND], cwd=folder, env=ONE_THREAD, check=True)
    ports = {f"{part}_port": free_port() for part in ("http", "grpc", "metrics")}
    # One process, as Foldstack has here, and no log of requests.
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **ports}
    model = {"name": "blend", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    url = f"http://127.0.0.1:{ports['http_port']}/v2/models/blend"
    with _serving([python.with_name("mlserver"), "start", "."], f"{url}/ready", folder):
        yield f"{url}/infer"
