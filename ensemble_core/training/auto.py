"""`auto`: try the most promising member next, until time runs out or more would not help."""

import math
import time
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.blends import as_blend, calibrated, convex, greedy
from ensemble_core.combiners.forms import Blend
from ensemble_core.combiners.layers import fit_stack
from ensemble_core.combiners.panel import CrossFit, Panel
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.report import MemberScore
from ensemble_core.sampling import at_most
from ensemble_core.scoring.metrics import squared_distance
from ensemble_core.splits import Split
from ensemble_core.training import committee
from ensemble_core.training.latency import within_budget
from ensemble_core.training.lineup import DEFAULT_META
from ensemble_core.training.members import Member, cross_validate
from ensemble_core.training.portfolio import Candidate, candidates, choose_splitter
from ensemble_core.training.run import Outcome, Run

# A member that is expected to lower the error by less than this share is not worth trying.
LEAST_GAIN = 0.0005
# A lighter member would cost time in every prediction and gain next to nothing.
LEAST_WEIGHT = 0.02
MOST_BLEND_ROWS = 50_000
# A second layer must beat the blend by this many standard errors.
CONVINCING = 2.0


@dataclass
class _Search:
    run: Run
    splits: list[Split]
    deadline: float
    tried: list[Candidate] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    scores: list[MemberScore] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    weights: Floats = field(default_factory=lambda: np.zeros(0))

    def expected_gain(self, candidate: Candidate) -> float:
        """The prior holds until the family has been tried. Then its weight in the blend counts."""
        kin = [
            w for c, w in zip(self.tried, self.weights, strict=True) if c.family == candidate.family
        ]
        return candidate.gain * (2 * sum(kin) if kin else 1)

    def expected_seconds(self, candidate: Candidate) -> float:
        """The modelled cost, corrected by how long its kin, or else all members, really took."""
        spent = list(zip(self.tried, self.seconds, strict=True))
        kin = [pair for pair in spent if pair[0].family == candidate.family]
        real, modelled = (sum(s for _, s in kin or spent), sum(c.cost for c, _ in kin or spent))
        usual = len(self.splits) / self.run.threads
        return candidate.cost * (real + 0.1 * usual) / (modelled + 0.1)

    def time_for_members(self) -> float:
        """The deadline, less the time to refit the members that are refitted."""
        spent = zip(self.tried, self.seconds, self.weights, strict=True)
        refits = sum(seconds for c, seconds, weight in spent if c.refit and weight)
        return self.deadline - refits * 2.5 / len(self.splits)

    def add(self, candidate: Candidate, deadline: float) -> None:
        run, began = self.run, time.time()
        [member] = cross_validate(run, [candidate.learner], self.splits, deadline, len(self.tried))
        if member is None:
            return
        self.tried.append(candidate)
        self.members.append(member)
        self.seconds.append(time.time() - began)
        self.scores.append(committee.score_of(run, candidate.learner, member))
        self.weights = _weights(run, committee.panel_of(run, self.members))


def train_auto(run: Run) -> Outcome:
    limit = run.spec.seconds_allowed or math.inf
    run.splitter = choose_splitter(run, limit)
    began, deadline = time.time(), share_of_time(run.deadline, 0.95)
    search = _Search(run, committee.splits_of(run), deadline)
    waiting = candidates(run, len(search.splits), limit)
    total = len(waiting)
    while waiting:
        candidate = max(waiting, key=lambda c: search.expected_gain(c) / math.sqrt(c.cost))
        waiting.remove(candidate)
        if search.tried and search.expected_gain(candidate) < LEAST_GAIN:
            continue
        until = search.time_for_members()
        needs = candidate.least_share * search.expected_seconds(candidate)
        if search.tried and run.is_past(until - needs):
            continue
        search.add(
            candidate, share_of_time(until, 0.7) if len(search.tried) < 3 and waiting else until
        )
        done = max(1 - len(waiting) / total, (time.time() - began) / max(deadline - began, 1e-3))
        if search.tried[-1] is candidate:
            run.tell(
                0.05 + 0.7 * min(done, 1), f"Scored {candidate.learner.name}", search.scores[-1]
            )
    return _finish(run, search)


def _weights(run: Run, panel: Panel) -> Floats:
    """A smooth loss gives steadier weights than a rank or a count does, for those metrics too."""
    panel = panel.take(at_most(len(panel.rows), MOST_BLEND_ROWS))
    weights = greedy(panel, run.scorer, 20) if run.scorer.metric == "mae" else convex(panel)
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()


def fit_calibrated_blend(run: Run, panel: Panel) -> Blend:
    blend = as_blend(_weights(run, panel))
    if not run.data.n_classes:
        return blend
    return calibrated(blend, panel.take(at_most(len(panel.rows), MOST_BLEND_ROWS)))


def _finish(run: Run, search: _Search) -> Outcome:
    run.tell(0.75, "Combining the members")
    members, panel = search.members, committee.panel_of(run, search.members)
    blend = partial(fit_calibrated_blend, run)
    fitted, in_words = committee.combine(run, panel, blend), "a blend with convex weights"
    stack = _convincing_stack(run, panel, fitted)
    if stack is not None:
        fitted, in_words = stack, f"a stack under {DEFAULT_META.learner}"
    refit = [p for p in fitted.final.members if search.tried[p].refit and len(search.splits) > 1]
    whole = dict(zip(refit, committee.refitted(run, [members[p] for p in refit]), strict=True))
    predictors = [whole.get(p) or members[p].averaged() for p in fitted.final.members]
    outcome = committee.conclude(run, members, search.scores, fitted, predictors, in_words)
    if run.spec.max_latency_ms is None:
        return outcome
    return within_budget(run, outcome, members, search.scores, blend)


def _convincing_stack(run: Run, panel: Panel, blend: CrossFit) -> CrossFit | None:
    """A second layer, if it clearly beats the blend on rows that neither was fitted on."""
    used = blend.final.members
    if len(used) < 2 or len(blend.rows) < 200 or run.is_past(run.deadline):
        return None
    deadline = share_of_time(run.deadline, 0.5)
    strategy = partial(
        fit_stack, meta=DEFAULT_META, members=used, seed=run.spec.seed, deadline=deadline
    )
    stack = committee.combine(run, panel, strategy)
    y, weight = run.data.y[blend.rows], run.data.weight[blend.rows]
    gains = weight * (_row_losses(y, blend.predictions) - _row_losses(y, stack.predictions))
    by_unit = np.bincount(run.data.units[blend.rows], gains - gains.mean())
    is_clear = gains.sum() > CONVINCING * np.linalg.norm(by_unit)
    before, after = (run.scorer.error(y, each.predictions, weight) for each in (blend, stack))
    return stack if is_clear and after < before and not run.is_past(deadline) else None


def _row_losses(y: Floats, predictions: Floats) -> Floats:
    if predictions.shape[1] == 1:
        return squared_distance(predictions, y[:, None])
    return -np.log(predictions[np.arange(len(y)), y.astype(np.int64)] + 1e-15)
