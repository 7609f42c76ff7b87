import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from ensemble_core.scoring.evaluation import evaluate
from ensemble_core.scoring.metrics import METRICS, Outcomes
from ensemble_core.scoring.scorer import Scorer


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(0, 1))
def test_class_metrics_match_scikit_learn(seed, n_classes, positive):
    rng = np.random.default_rng(seed)
    y = rng.permutation(60) % n_classes
    p = rng.integers(1, 5, (60, n_classes)).astype(float)  # with many ties
    p /= p.sum(1, keepdims=True)
    labels, w = p.argmax(1), {"sample_weight": rng.uniform(0.1, 3, 60)}
    scored = [positive] if n_classes == 2 else list(range(n_classes))

    def macro(metric):
        return np.mean([metric(y == c, p[:, c], **w) for c in scored])

    expected = {
        "roc_auc": macro(metrics.roc_auc_score),
        "average_precision": macro(metrics.average_precision_score),
        "log_loss": metrics.log_loss(y, p, **w),
        "accuracy": metrics.accuracy_score(y, labels, **w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, labels, **w),
        "f1": metrics.f1_score(y, labels, labels=scored, average="macro", **w),
    }
    seen = Outcomes(y.astype(float), p, labels, positive)
    ours = {name: METRICS[name].prepare(seen)(w["sample_weight"]) for name in expected}
    assert ours == pytest.approx(expected)


def test_value_metrics_match_scikit_learn():
    y, p, w = np.random.default_rng(0).uniform(0.1, 5, (3, 50))
    report = evaluate(
        Scorer("mae", 0, 0, False), Outcomes(y, p[:, None], None, 0), w, np.arange(50), None
    )
    assert report.metrics == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, p, sample_weight=w),
            "mae": metrics.mean_absolute_error(y, p, sample_weight=w),
            "r2": metrics.r2_score(y, p, sample_weight=w),
            "poisson_deviance": metrics.mean_poisson_deviance(y, p, sample_weight=w),
            "tweedie_deviance": metrics.mean_tweedie_deviance(y, p, sample_weight=w, power=1.5),
            "rmsle": metrics.root_mean_squared_log_error(y, p, sample_weight=w),
            "mape": metrics.mean_absolute_percentage_error(y, p, sample_weight=w),
        }
    )
    assert report.baseline == pytest.approx(min(np.average(abs(y - c), weights=w) for c in y))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 999), st.floats(0.01, 0.99))
def test_pinball_matches_scikit_learn(seed, quantile):
    y, p, w = np.random.default_rng(seed).uniform(0.1, 5, (3, 50))
    ours = Scorer("pinball", 0, 0, False, quantile).score(y, p[:, None], w)
    assert ours == pytest.approx(metrics.mean_pinball_loss(y, p, sample_weight=w, alpha=quantile))


@pytest.mark.parametrize("name", [name for name, each in METRICS.items() if not each.for_classes])
def test_no_constant_rate_beats_the_baseline(name):
    y, w, exposure = np.random.default_rng(0).uniform(0.1, 5, (3, 50))
    exposure, scorer = None if name == "rmsle" else exposure, Scorer(name, 0, 0, False)
    best = METRICS[name].best_constant(y, w, exposure)[:, None]
    others = [scorer.error(y, factor * best, w) for factor in (0.7, 0.99, 1.01, 1.5)]
    assert scorer.error(y, best, w) <= min(others)


@pytest.mark.parametrize("metric", ["f1", "balanced_accuracy"])
def test_the_threshold_is_the_best_of_all(metric):
    rng = np.random.default_rng(1)
    chance = rng.beta(1, 6, 300)
    y = (rng.uniform(size=300) < chance).astype(float)
    score = getattr(metrics, f"{metric}_score")
    ours = Scorer(metric, 2, 1, False).score(y, np.c_[1 - chance, chance], np.ones(300))
    assert ours == pytest.approx(max(score(y, chance >= cut) for cut in chance))


def test_the_interval_holds_the_true_score_about_95_times_in_100():
    rng, scorer, held = np.random.default_rng(0), Scorer("rmse", 0, 0, False), 0
    for _ in range(300):
        seen = Outcomes(rng.normal(size=200), np.zeros((200, 1)), None, 0)
        low, high = evaluate(scorer, seen, np.ones(200), np.arange(200), None).score_interval
        held += low <= 1 <= high
    assert 0.91 < held / 300 < 0.98
