from datetime import datetime

import numpy as np
import pytest

from ensemble_core.model.served_rows import plain_rows
from tests.ensemble_core.samples import fit

TIMES = [f"2024-03-{1 + i % 28:02}T{i % 24:02}:30:00+09:00" for i in range(100)]


@pytest.mark.parametrize(
    "sent",
    [
        ["2024-03-10T02:00:00+09:00", "2024-03-31T23:00:00-05:30", "2024-03-10 08:00", None],
        [datetime.fromisoformat("2024-03-10T02:00:00+14:00")],
        ["2024-03-10", None],
    ],
)
def test_a_kept_timestamp_keeps_its_own_clock(sent):
    model = fit({"at": TIMES, "y": np.arange(100) % 24 + 0.5}, method="select", members=["ridge"])
    x = model.schema.encode([{"at": each} for each in sent]).x
    rows = plain_rows(model, x, lambda name: sent)
    np.testing.assert_allclose(model.schema.encode(rows).x, x)
