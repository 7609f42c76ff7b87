"""How the search shares out its time, given what its members took."""

from types import SimpleNamespace

import numpy as np
import pytest

from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.kernel.learner import Kernel
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.training.auto.candidate import Candidate
from ensemble_core.training.auto.search import Entry, Search
from ensemble_core.validation.splits import Splitter
from tests.ensemble_core.learners.sets import training_set


def entry(learner, **known):
    return Entry(Candidate(learner, gain=0.01, cost=10.0), **known)


def search_after(*tried):
    """A search of 100 s, with four folds on four workers."""
    rows = np.arange(100)
    run = SimpleNamespace(
        data=training_set(rows, rows),
        splitter=Splitter("kfold", 4, 0.2, 0, units=rows, strata=None, time=None),
        spec=SimpleNamespace(seconds_allowed=100),
        workers=4,
    )
    search = Search(run, [], None, deadline=100)
    search.began, search.tried = 0, list(tried)
    return search


def test_one_slow_family_says_more_of_itself_than_of_the_others():
    search = search_after(entry(Ridge(), seconds=10), entry(Boosting(), seconds=90))
    assert search._seconds(entry(Boosting())) == pytest.approx(90, rel=0.02)
    assert search._seconds(entry(Kernel())) == pytest.approx(30, rel=0.02)


@pytest.mark.parametrize(("seconds", "end"), [(10, 75), (30, 100)])
def test_time_is_kept_only_for_refits_that_could_finish(seconds, end):
    assert search_after(entry(Boosting(), seconds=seconds, weight=1))._end_of_trials() == end
