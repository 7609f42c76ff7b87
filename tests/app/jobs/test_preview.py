import numpy as np
import pytest

from tests.app.harness import QUICK, csv_bytes, line, ok, refused
from tests.ensemble_core.panels import dates


def preview(api, dataset, **fields):
    return api.http.post(
        "/jobs/preview", json={"dataset_id": dataset["id"], "target": "y", **fields}
    )


def test_a_preview_says_what_the_report_will(api):
    y = np.random.default_rng(0).choice(["ash", "elm"], 200)
    dataset = api.upload(csv_bytes(day=dates("2024-01-01", 200), same=[1] * 200, y=y))
    found, model = ok(preview(api, dataset)), api.train(dataset, **QUICK)
    assert found["structure"]["time"] == "day" and found.pop("warnings") == []
    assert found == {name: model[name] for name in found}


@pytest.mark.parametrize("rows", [100, 100_000], ids=["small", "offloaded"])
def test_a_preview_refuses_what_a_job_would(api, rows):
    dataset = api.upload(line(rows))
    assert ok(preview(api, dataset))["rows"] == rows
    refused(preview(api, dataset, horizon=3), 422, "time column")
    refused(preview(api, {"id": "none"}), 404, "dataset")
