import io
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ensemble_core.errors import InputWarning
from foldstack import Client, JobFailed, Refused, Unreachable
from foldstack.client import bodies, monitor
from tests.app.harness import ENDLESS, QUICK, free_port
from tests.app.samples import ROWS, customers
from tests.test_docs import ROOT


@pytest.fixture
def client(api):
    with Client(api.url) as client:
        yield client


def test_importing_it_loads_nothing_heavy():
    script = "import sys; from foldstack import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "polars", "pandas", "numba", "fastapi", "pydantic"}.isdisjoint(loaded)


def test_a_frame_trains_with_its_own_types(client, capsys):
    frame = pd.read_csv(io.BytesIO(customers()))
    frame["shop"] = pd.Categorical(frame.index % 40)
    model = client.train(frame, target="churned", name="from-a-frame", **QUICK)
    assert "Job " in capsys.readouterr().err
    assert {each["name"]: each["type"] for each in model["features"]}["shop"] == "category"
    assert (client.predict("from-a-frame", frame)["prediction"] == frame["churned"]).mean() > 0.9
    assert client.retrain("from-a-frame", frame, promote=True)["version"] == 2
    before = client.datasets()["total"]
    assert client.evaluate("from-a-frame", frame)["rows_scored"] == len(frame)
    with pytest.raises(Refused, match="nothing"):
        client.train(frame, target="nothing")
    assert client.datasets()["total"] == before


@pytest.mark.parametrize(
    ("make", "column"),
    [
        (pl.DataFrame, lambda frame: frame["prediction"].to_list()),
        (pl.LazyFrame, lambda frame: frame.collect()["prediction"].to_list()),
        (lambda rows: pd.DataFrame(rows, index=[7, 7, 2]), lambda f: f["prediction"].tolist()),
        (pa.Table.from_pylist, lambda table: table["prediction"].to_pylist()),
        (list, lambda rows: [row["prediction"] for row in rows]),
        (lambda rows: pl.DataFrame(rows).to_dict(as_series=False), lambda d: d["prediction"]),
    ],
)
def test_predict_returns_the_kind_that_it_was_given(api, client, classifier, make, column):
    given = make(ROWS)
    scored = client.predict(classifier["id"], given)
    assert type(scored) is type(given) and column(scored) == api.predict(classifier, *ROWS)


def test_predict_keeps_the_index_and_passes_on_warnings(client, classifier):
    frame = pd.DataFrame({"tenure": [3, 50], "plan": ["gold", "plus"]}, index=["a", "b"])
    with pytest.warns(InputWarning, match="plan"):
        scored = client.predict(classifier["id"], frame, coverage=0.9)
    assert scored[frame.columns].equals(frame) and "set" in scored and "set" not in frame


def test_each_failure_has_its_own_error(client):
    job = client.submit(customers(), target="churned", **ENDLESS)
    client.cancel(job["id"])
    with pytest.raises(JobFailed, match="cancelled"):
        client.wait(job["id"])
    with pytest.raises(Refused) as refusal:
        client.model("nobody")
    assert refusal.value.status == 404
    with pytest.raises(Unreachable):
        Client(f"http://127.0.0.1:{free_port()}").models()


@pytest.mark.parametrize(
    ("body", "schema"),
    [
        (bodies.DatasetBody, "Dataset"),
        (bodies.JobBody, "Job"),
        (bodies.PreviewBody, "Preview"),
        (bodies.EvaluationBody, "EvaluationResponse"),
        (bodies.ListedModelBody, "ListedModel"),
        (bodies.ModelBody, "ModelDetail"),
        (monitor.MonitorBody, "MonitorReport"),
        (monitor.ReceiptBody, "OutcomesReceipt"),
        (monitor.ComparisonBody, "ComparisonResponse"),
    ],
)
def test_the_types_name_the_services_fields(api, body, schema):
    fields = api.get("/openapi.json")["components"]["schemas"][schema]["properties"]
    assert body.__annotations__.keys() <= fields.keys()


def test_the_manual_has_every_method():
    manual = (ROOT / "docs/client.md").read_text()
    methods = {name for name in dir(Client) if name[0] != "_"} - {"close", "uploaded"}
    assert [name for name in sorted(methods) if f"`{name}(" not in manual] == []
