from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from ensemble_core import load
from ensemble_core.features.letters import pack
from ensemble_core.features.training_set import Feature
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.encoded.learner import Encoded
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.model.answer import Options
from ensemble_core.stored import from_stored, to_stored
from tests.ensemble_core import samples
from tests.ensemble_core.learners.sets import fit, rmse, training_set

ALPHABETS = {
    "latin": ("abcdefghijklmnop", 7, " "),
    "cyrillic": ("абвгдежзиклмнопр", 7, " "),
    "chinese": ("".join(map(chr, range(0x4E00, 0x4F00))), 2, ""),
}


def reviews(script, rows, seed=0):
    """Each review has one of 800 rare words that decide its score, among common ones."""
    letters, length, space = ALPHABETS[script]
    spelled = np.random.default_rng(0).choice(list(letters), (1400, length))
    words, rng = ["".join(word) for word in spelled], np.random.default_rng(seed)
    telling, filler = rng.integers(800, size=rows), rng.integers(800, 1400, (rows, 7))
    texts = [space.join(words[w] for w in (*f, t)) for t, f in zip(telling, filler, strict=True)]
    return pl.DataFrame({"review": texts, "y": telling % 2 + rng.normal(0, 0.05, rows)})


@pytest.mark.parametrize("script", ALPHABETS)
def test_rare_words_count_in_any_script(script):
    model = samples.fit(reviews(script, 4000), method="select", members=["text"])
    fresh = reviews(script, 500, seed=1)
    assert model.evaluate(fresh).score < 0.3
    assert model.evaluate(fresh).score == pytest.approx(model.report.score, rel=0.35)


def test_an_unseen_name_is_judged_by_its_letters_by_every_route(tmp_path):
    rng = np.random.default_rng(0)
    ranks, trades = rng.choice(["Chief", "Junior"], 900), rng.geometric(0.1, size=900)
    titles = [f"{rank} T{trade}" for rank, trade in zip(ranks, trades, strict=True)]
    frame = pl.DataFrame(
        {"title": titles, "age": rng.normal(size=900), "y": 10.0 * (ranks == "Chief")}
    )
    samples.fit(frame, method="select", members=["text"], task="regression").save(tmp_path / "m")
    model = load(tmp_path / "m")
    rows = [
        {"title": title, "age": 0} for title in ("CHIEF baker", "junior baker", None, "é" * 9999)
    ]
    encoded = model.schema.encode(rows)
    from_file = model.schema.encode(pl.DataFrame(rows).write_csv().encode())
    assert np.array_equal(encoded.x, from_file.x, equal_nan=True)
    answer = model.answer(encoded, Options(explain=True))
    assert answer.predictions[0] > 7.5 and answer.predictions[1] < 2.5
    assert answer.warnings and set(answer.explanations[0].contributions) == {"title", "age"}


def mixed(classes, rows=600, seed=0):
    """The target depends on a pair of categories. The text is noise that names each row."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(12, size=(rows, 2))
    effect = np.random.default_rng(0).integers(max(classes, 2), size=(12, 12))
    letters = pack([f"row {seed}x{row} row {seed}x{row // 2}" for row in range(rows)], 4)
    data = training_set(np.hstack([levels, letters]), effect[*levels.T], classes, {0: 12, 1: 12})
    text = (Feature(f"text {j}", "text", holds_letters=True) for j in range(4))
    return replace(data, features=(*data.features[:2], *text))


def encoded(base):
    return Encoded(learner=base.learner, base=base, text=True, combinations=True)


def test_a_linear_base_learns_pairs_and_does_not_trust_what_names_a_row():
    fresh = mixed(0, seed=1)
    assert rmse(fit(encoded(Ridge()), mixed(0)).predict(fresh.x), fresh.y) < 0.2
    assert rmse(fit(Ridge(), mixed(0)).predict(fresh.x), fresh.y) > 0.4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [0, 2, 7])
def test_it_keeps_the_promises_of_every_learner(classes):
    data, learner = mixed(classes), encoded(Boosting(rounds=5))
    counts = np.random.default_rng(0).poisson(1, (2, data.rows))
    parts = [fit(learner, data, each) for each in counts]
    x = np.concatenate([data.x[:300], np.repeat([[np.nan], [1.7e308], [-1], [2**48 - 1]], 6, 1)])
    changed = replace(data, y=np.where(counts[0] > 0, data.y, 0))
    assert np.array_equal(fit(learner, changed, counts[0]).predict(x), parts[0].predict(x))
    joined = from_stored(to_stored(parts[0].join(parts)))
    together = joined.predict(x)
    assert together == pytest.approx((parts[0].predict(x) + parts[1].predict(x)) / 2)
    assert np.array_equal(together, np.concatenate([joined.predict(row[None]) for row in x]))
    assert joined.predict(x, range(1, 2)) == pytest.approx(parts[1].predict(x))
    assert joined.predict(x[:0]).shape == (0, data.outputs)
