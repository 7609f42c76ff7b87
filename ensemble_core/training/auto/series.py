"""What `auto` may try on series, which is each usual candidate in the forms that suit them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ensemble_core.learners.base import Learner
from ensemble_core.training.auto.candidate import Candidate
from ensemble_core.training.series_members import SeriesMembers


def series_candidates(series: SeriesMembers, usual: Sequence[Candidate]) -> list[Candidate]:
    def by_long_level(base: Learner) -> Learner:
        return series.by_level(base, "long_level")

    # Each form has the gain that it is expected to bring, for the candidates that suit it.
    forms: list[tuple[Callable[[Learner], Learner], dict[str, float]]] = [
        (series.by_season, {"ridge": 0.03, "boosting": 0.03, "mlp": 0.01}),
        (series.by_level, {"ridge": 0.03, "boosting": 0.08, "mlp": 0.02, "extra_trees": 0.01}),
        (by_long_level, {"boosting": 0.04, "mlp": 0.02}),
        (series.without_history, {"ridge": 0.03, "boosting": 0.04, "mlp": 0.03, "kernel": 0.005}),
    ]
    naive = [Candidate(learner, gain=1.0, cost=1e-3) for learner in series.naive()]
    return naive + [
        replace(each, learner=form(each.learner), gain=gains[name], least_share=0.4)
        for form, gains in forms
        for each in usual
        if (name := str(each.learner.name)) in gains
    ]
