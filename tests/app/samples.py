"""Small tables with a known signal, and the keys of the guarded service."""

import csv
import io

import numpy as np

from tests.app.harness import csv_bytes

API_KEY, PREDICT_KEY = "full-" + "a" * 27, "predict-" + "p" * 24
SHOP = "https://shop.example"
ROWS = [
    {"tenure": 3.0, "plan": "basic"},
    {"tenure": 55.5, "plan": "plus"},
    {"tenure": None, "plan": None},
]


def customers(rows=400, seed=0):
    """Short tenure and the basic plan both raise churn."""
    rng = np.random.default_rng(seed)
    tenure, plan = rng.uniform(0, 60, rows).round(1), rng.choice(["basic", "plus"], rows)
    churned = tenure - 10 * (plan == "basic") + rng.normal(0, 5, rows) < 15
    return csv_bytes(tenure=tenure, plan=plan, churned=np.where(churned, "yes", "no"))


def shifted(shift):
    """A table in which y = x + shift."""
    return csv_bytes(x=range(60), y=[x + shift + 0.5 for x in range(60)])


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def csv_rows(reply):
    assert reply.is_success, reply.text
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))


def score(api, model, content, accept="application/json", **query):
    query = {"model": model["id"], **query}
    return api.http.post("/predict", params=query, content=content, headers={"Accept": accept})
