from ensemble_core import Spec, read_table, train
from tests.ensemble_core.samples import codes, sample


def test_a_model_of_auto_warns_only_if_the_clock_cut_it_badly():
    table = read_table(sample("binary", 100))
    late = train(table, Spec(target="y", time_limit=5), started=1.0)
    assert "cut_short" in codes(late.model)
    assert "cut_short" not in codes(train(table, Spec(target="y", time_limit=600)).model)
