import pytest

from ensemble_core import Spec, read_table, train
from ensemble_core.errors import InputError
from ensemble_core.model.answer import Options
from ensemble_core.tables import read_cells
from foldstack.predictions.budget import Budget
from foldstack.settings import MB, Settings
from tests.app.harness import QUICK, line, ok, refused
from tests.app.samples import score


@pytest.fixture(scope="module")
def model():
    return train(read_table(line()), Spec(target="y", **QUICK)).model


def test_a_small_body_cannot_ask_for_a_huge_response(api):
    wide = api.train(line(), method="bagging", n_members=300)
    content = b"x\n" + b"1\n" * 100_000
    refused(score(api, wide, content, members=True), 422, "MAX_RESPONSE_MB")
    refused(api.ask(wide, *[{"x": 1}] * 60_000, members=True), 422, "MAX_RESPONSE_MB")
    assert len(ok(score(api, wide, content))["predictions"]) == 100_000


def test_the_cells_that_a_table_repeats_count_too(model):
    batches = [read_cells([{"x": 1, "note": "n" * 1000}] * 600)] * 2
    budget = Budget(Settings(max_response_mb=1), model, Options())
    assert len(list(budget.admitted(batches, is_copied=False))) == 2
    with pytest.raises(InputError, match="MAX_RESPONSE_MB"):
        list(budget.admitted(batches, is_copied=True))


def test_a_large_file_may_have_a_large_response(model):
    settings, options = Settings(max_response_mb=1), Options(members=True)
    Budget(settings, model, options, file_bytes=MB).check(100_000)
    with pytest.raises(InputError, match="MAX_RESPONSE_MB"):
        Budget(settings, model, options, file_bytes=1000).check(100_000)


def test_work_is_bounded_even_if_the_response_is_small(model):
    budget = Budget(Settings(max_predict_seconds=1e-4), model, Options(reasons=1))
    budget.check(1)
    with pytest.raises(InputError, match="MAX_PREDICT_SECONDS"):
        budget.check(1_000_000)
