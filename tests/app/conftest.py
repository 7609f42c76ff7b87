import numpy as np
import pytest

from tests.app.harness import QUICK, Service, csv_bytes
from tests.app.samples import API_KEY, PREDICT_KEY, SHOP, bearer, customers


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """Two API processes, with keys and low limits. Its client sends the API key."""
    with Service(
        tmp_path_factory.mktemp("guarded") / "data",
        workers=2,
        api_key=API_KEY,
        predict_key=PREDICT_KEY,
        cors_origins=SHOP,
        max_upload_mb=1,
        max_json_mb=0.25,
        max_request_rows=50,
    ) as service:
        service.http.headers.update(bearer(API_KEY))
        yield service


@pytest.fixture(scope="session")
def classifier(api):
    return api.train(customers(), "churned", method="blend", name="classifier")


@pytest.fixture(scope="session")
def regressor(api):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 400))
    return api.train(csv_bytes(a=a, b=b, y=3 * a - b + noise / 10), name="regressor", **QUICK)
