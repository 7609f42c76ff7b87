import numpy as np
import polars as pl
import pytest

from ensemble_core import read_table
from ensemble_core.structure.search import Structure, find_structure
from tests.ensemble_core.panels import customers, dates, shuffled, stores

WEEKLY = stores(dates("2021-01-04", 80, 7))
BY_STORE = Structure("when", ("store",), is_series=True)


def structure(frame):
    table = read_table(pl.DataFrame(frame))
    return find_structure(table, [n for n in table.names if n != "y"], table.numbers("y"), 0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "frame",
    [
        WEEKLY,
        shuffled(WEEKLY),
        WEEKLY.sort("store", "when"),
        WEEKLY.sample(fraction=0.7, seed=0),
        WEEKLY.with_columns(pl.format("s{}", "store").alias("store")),
        WEEKLY.with_columns(pl.col("when").dt.strftime("%Y%m%d").cast(int)),
        WEEKLY.with_columns(visits=(pl.col("y") / 3).cast(int), open=pl.col("store") % 2),
        WEEKLY.filter((pl.col("store") < 17) | (pl.col("when") > np.datetime64("2022-01-01"))),
        stores(dates("2015-01", 60, unit="M"), cycle=12),
        stores(dates("2024-01-01T00", 200, unit="h"), cycle=24),
        stores(np.arange(1980, 2020)),
    ],
)
def test_series_are_found_however_they_are_written(frame):
    assert structure(frame) == BY_STORE


def test_two_columns_may_name_a_series():
    frame = WEEKLY.with_columns(town=pl.col("store") % 3, line=pl.col("store") % 4).drop("store")
    assert structure(frame).keys == ("town", "line")


def test_series_with_irregular_times_are_found(rng):
    sensor = rng.integers(4, size=2000)
    y = rng.normal(size=(2000, 4)).cumsum(0)[np.arange(2000), sensor]
    at = np.datetime64("2024-01-01", "us") + rng.exponential(4e9, 2000).cumsum().astype(int)
    assert structure({"at": at, "sensor": sensor, "y": y}) == Structure("at", ("sensor",), True)


def test_dated_events_are_a_timeline_when_sorted_or_drifting(rng):
    day = np.sort(rng.integers(400, size=3000))
    events = pl.DataFrame({"on": dates("2023-01-01", 400)[day], "y": rng.normal(size=3000)})
    assert structure(events) == Structure("on")
    assert structure(shuffled(events)) == Structure()
    assert structure(shuffled(events.with_columns(y=pl.col("y") + day / 200))) == Structure("on")


@pytest.mark.parametrize("name", ["c1", "date_of_birth"])
@pytest.mark.parametrize("rows", [500, 30_000])
def test_a_date_that_describes_a_person_is_no_timeline(rng, name, rows):
    age = rng.integers(18_000, size=rows)
    frame = {name: dates("1950-01-01", 18_000)[age], "y": age / 3000 + rng.normal(size=rows)}
    assert structure(frame) == Structure()


@pytest.mark.parametrize(
    "frame",
    [
        customers(),
        shuffled(customers()),
        shuffled(customers()).drop("trait"),
        customers(people=25, each=60),
        customers(people=600, each=3).sample(fraction=0.8, seed=0, shuffle=True),
        shuffled(customers()).with_columns(pl.col("who").str.slice(1).cast(int) * 37),
    ],
)
def test_a_repeated_customer_is_found_whatever_the_column_is_called(frame):
    assert structure(frame) == Structure(None, ("who",))


@pytest.mark.parametrize("levels", [8, 30, 60])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_category_is_no_customer(rng, levels, is_sorted):
    kind = rng.integers(levels, size=3000)
    y = rng.normal(0, 3, levels)[kind] + rng.normal(size=3000)
    frame = pl.DataFrame({"kind": kind.astype(str), "aisle": [f"a{k % 4}" for k in kind], "y": y})
    frame = frame.with_columns(kind="k" + pl.col("kind"))
    assert structure(frame.sort("kind") if is_sorted else frame) == Structure()


def test_amounts_and_a_grid_of_doses_have_no_structure(rng):
    area = np.sort(rng.integers(20, 400, size=2000))
    assert structure({"area": area, "y": area + rng.normal(0, 9, 2000)}) == Structure()
    dose, heat = np.divmod(np.arange(1600), 40)
    assert structure({"dose": dose, "heat": heat, "y": np.sin(dose / 9) * heat}) == Structure()


def test_a_short_panel_has_groups():
    panel = stores(np.arange(2001, 2009), count=40).sort("store")
    assert structure(panel) == Structure(None, ("store",))


WHEN = pl.col("when").dt
MONTHLY = stores(dates("2015-01", 60, unit="M"), cycle=12)


@pytest.mark.parametrize(
    ("frame", "parts"),
    [
        (WEEKLY, {"year": WHEN.iso_year(), "week_of_year": WHEN.week()}),
        (WEEKLY, {"Year": WHEN.year(), "Month": WHEN.month(), "DayOfMonth": WHEN.day()}),
        (MONTHLY, {"Yr Sold": WHEN.year(), "Mo Sold": WHEN.strftime("%b")}),
        (
            stores(dates("2010-01", 40, 3, "M"), cycle=4),
            {"year": WHEN.year(), "qtr": pl.format("Q{}", WHEN.quarter())},
        ),
        (
            stores(dates("2023-12-28T00", 200, unit="h"), cycle=24),
            {"year": WHEN.year(), "month": WHEN.month(), "day": WHEN.day(), "hour": WHEN.hour()},
        ),
    ],
)
def test_a_date_is_put_together_from_its_parts(frame, parts):
    spread = frame.with_columns(**parts, day_of_week=WHEN.weekday()).drop("when")
    found = structure(spread)
    assert (found.time_columns, found.keys, found.is_series) == (tuple(parts), ("store",), True)
    days = frame["when"].cast(pl.Datetime).dt.epoch("s").to_numpy() / 86_400
    assert found.times(read_table(spread))[0] == pytest.approx(days, abs=1e-6)


@pytest.mark.parametrize("names", [("year_built", "month_sold"), ("birth_year", "birth_month")])
def test_parts_of_another_date_are_no_timeline(names):
    parts = dict(zip(names, (WHEN.year(), WHEN.month()), strict=True))
    assert structure(MONTHLY.with_columns(**parts).drop("when")).time is None


def test_a_strong_feature_does_not_hide_the_customers():
    frame = shuffled(customers()).with_columns(y=pl.col("y") + 20 * pl.col("x"))
    assert structure(frame).keys == ("who",)
