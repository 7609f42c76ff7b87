import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.features.target import Target
from ensemble_core.stored import from_stored, to_stored
from ensemble_core.tables import ReadOptions, read_cells, read_table
from tests.ensemble_core.tables.helpers import codes, csv_of, fit, read

NAN = float("nan")


def encode(schema, *values):
    """The features of each value of `v`, which must agree by every route."""
    rows = [{"v": value, "other": 1} for value in values]
    x = schema.encode_rows(rows).x
    np.testing.assert_equal(np.vstack([schema.encode_rows([row]).x for row in rows]), x)
    for source in (rows, rows * 1000, pd.DataFrame(rows), pd.DataFrame(rows, dtype=object)):
        np.testing.assert_equal(schema.encode_cells(read_cells(source)).x[: len(rows)], x)
    return x


def test_features_of_each_type():
    table = read(
        csv_of(
            size=[1.5, "", 3],
            plan=["plus", "basic", "plus"],
            paid=["true", "false", ""],
            day=["2024-02-29", "2024-03-29", ""],
        )
    )
    schema = from_stored(to_stored(Schema.fit(table, table.names)))
    assert [(feature.name, feature.levels) for feature in schema.features] == [
        *[("size", 0), ("plan", 2), ("paid", 0)],
        *[("day: time", 0), ("day: month", 0), ("day: weekday", 0)],
    ]
    x = schema.encode_table(table)
    expected = [[1.5, 0, 1, 19782, 2, 3], [NAN, 1, 0, 19811, 3, 4], [3, 0, NAN, NAN, NAN, NAN]]
    np.testing.assert_equal(x, expected)
    np.testing.assert_equal(schema.encode_rows(table.records()).x, expected)
    assert x.flags.c_contiguous and x.flags.writeable
    assert schema.inputs[1].values == ["plus", "basic"]


def test_calendar_parts_agree_with_python():
    start = datetime.datetime(1890, 1, 1)
    moments = [start + datetime.timedelta(days=37 * i, minutes=30 * i) for i in range(2500)]
    table = read(pl.DataFrame({"at": moments}))
    x = Schema.fit(table, ["at"]).encode_table(table)
    assert x[:, 1:].tolist() == [
        [m.month, m.day, m.weekday(), m.hour + m.minute / 60] for m in moments
    ]


def test_useless_columns_are_dropped_with_reasons():
    schema = fit(
        csv_of(
            number=range(30),
            key=[f"K-{i}" for i in range(30)],
            same=["a"] * 30,
            five=[5] * 30,
            blank=[""] * 30,
            promo=["spring", ""] * 15,
        )
    )
    assert [item.name for item in schema.inputs] == ["number", "promo"]
    reasons = {"key": "identifier", "same": "constant", "five": "constant", "blank": "empty"}
    assert [item.column for item in schema.dropped] == list(reasons)
    assert all(reasons[item.column] in item.reason for item in schema.dropped)


def test_many_categories_are_one_feature():
    table = read(pl.DataFrame({"v": [f"p{i:05}" for i in range(20_000)] * 2}))
    schema = Schema.fit(table, ["v"])
    assert [feature.levels for feature in schema.features] == [20_000]
    assert schema.encode_table(table)[:, 0].tolist() == [*range(20_000)] * 2


@pytest.mark.parametrize(
    ("good", "bad", "word"),
    [
        ("It was really GOOD, thanks", "it was bad, no thanks", "good"),
        ("这个东西的质量非常好", "这个东西的质量非常差", "好"),
    ],
)
def test_free_text_gives_words(good, bad, word):
    schema = fit(csv_of(v=[f"{(good, bad)[i % 2]} {i}" for i in range(40)]))
    position = [feature.name for feature in schema.features].index(f"v: '{word}'")
    assert encode(schema, f"so {word}!", bad, None)[:, position].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("trained", "given", "meant"),
    [
        (["1.5", "3000"], [1234, 1234.0, "1234", " 1,234 ", "$1,234.00", np.int16(1234)], 1234),
        (["1,5", "2,5"], [1.234, "1.234", "1,234"], 1.234),
        (["1.000,5", "2"], ["1.234", "1.234,0", 1234], 1234),
        (["1.000,5", "2"], [1.234, "1,234"], 1.234),
        (["0", "1"], [True, 1, "1", "true"], 1),
        (["5%", "9%"], ["7%", 0.07], 0.07),
        (["1", "2"], [None, "", "NA"], NAN),
        (["true", "false"], [True, 1, 1.0, "TRUE", "yes"], 1),
        (["No", "Yes"], ["Yes", " yes", True], 1),
        (["3", "x", "x"], [3, 3.0, "3", "3.0"], 1),
        (["007", "012"], ["012", 12], 1),
        (["007", "07", "7"], ["7", 7], 2),
        (["a", "Zürich", "a"], ["Zürich ", "Zu\N{COMBINING DIAERESIS}rich", "ZÜRICH"], 1),
        (["NA", "EU"], ["NA"], 1),
        (
            ["25/07/2024", "01/08/2024"],
            ["10/07/2024", "2024-07-10", "2024-07-10T02:00+02:00", datetime.date(2024, 7, 10)],
            19914,
        ),
        (["07/25/2024", "08/01/2024"], ["07/10/2024", np.datetime64("2024-07-10")], 19914),
    ],
)
def test_any_spelling_gives_the_same_features(trained, given, meant):
    schema = fit(csv_of(v=trained, other=[1] * len(trained)))
    np.testing.assert_equal(encode(schema, *given)[:, 0], [meant] * len(given))


def test_numbers_as_categories():
    schema = fit(csv_of(v=[3, 5, 5, 7.5]), categorical=["v"])
    assert schema.inputs[0].values == [5, 3, 7.5]
    x = encode(schema, 3, 3.0, "3", "3.00", "7,5", 4, "NA")
    np.testing.assert_equal(x[:, 0], [1, 1, 1, 1, 2, NAN, NAN])


def test_a_file_in_another_dialect():
    points, commas = "a,b\n1.234,0.5\n2000.5,1.5\n", "B ;A\n0,5;1,234\n1,5;2.000,5\n"
    for schema in (fit(points), fit(commas.lower())):
        for content in (points, commas):
            x = schema.encode_cells(read_cells(content.encode())).x
            assert np.sort(x).tolist() == [[0.5, 1.234], [1.5, 2000.5]]


def test_unseen_categories_warn_within_bounds():
    rows = [{"v": f"trial {i}" + "!" * 500} for i in range(300)]
    schema = fit("v\nbasic\nplus\n")
    for encoded in (schema.encode_rows(rows), schema.encode_cells(read_cells(rows))):
        [notice] = encoded.warnings
        assert np.isnan(encoded.x).all() and "trial 0" in notice.message
        assert len(notice.message) < 600


@pytest.mark.parametrize("value", ["old", "inf", float("inf"), 10**400, True, [1], {"a": 1}])
def test_bad_values_are_errors_in_rows_and_warnings_in_files(value):
    schema, rows = fit("age\n20\n30\n"), [{"age": 1}, {"age": value}]
    with pytest.raises(InputError, match="column 'age' of row 2"):
        schema.encode_rows(rows)
    if not isinstance(value, dict):
        encoded = schema.encode_cells(read_cells(json.dumps(rows).encode()))
        assert np.isnan(encoded.x[1, 0]) and codes(encoded) == ["unreadable_values"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"aeg": 1, "day": None}, "lacks 'age' .it has 'aeg'"),
        ({"age": NAN, "day": None}, "'nan'"),
        ({"age": "NaN", "day": None}, "'NaN'"),
        ({"age": 1, "day": "01/02/2024"}, "swapped"),
        ({"age": 1, "day": 45000}, "a date"),
        ([1, 2], "not an object"),
    ],
)
def test_bad_rows_are_named(row, words):
    with pytest.raises(InputError, match=words):
        fit("age,day\n20,2024-01-01\n30,2024-01-02\n").encode_rows([row])


def test_rows_may_be_nested_as_in_training():
    schema = fit([{"at": {"x": 1}}, {"at": {"x": 2}}])
    x = schema.encode_rows([{"at": {"x": 5}}, {"at.x": 6}, {"at": None}]).x
    np.testing.assert_equal(x[:, 0], [5, 6, NAN])


def test_columns_without_names_go_by_position():
    table = read("0,5,1.5,9\n1,6,2.5,9\n")
    schema = Schema.fit(table, ["column_3", "column_4"], target="column_1")
    for source in (b"0,5,7.5,9\n", b"5,7.5,9\n", np.array([[7.5, 9]]), [[7.5]]):
        assert schema.encode_cells(read_cells(source)).x.tolist() == [[7.5]]
    with pytest.raises(InputError, match="5 columns without names"):
        schema.encode_cells(read_cells(np.ones((1, 5))))
    with pytest.raises(InputError, match="no column 'column_3'"):
        schema.encode_cells(read_cells(b"a,b\n1,2\n"))


@pytest.mark.parametrize(
    "labels",
    [
        (False, True),
        (0, 1),
        (-1, 7),
        (2, 10),
        (0.5, 1.0),
        ("0", "1"),
        ("01", "1"),
        ("2", "10"),
        ("No", "Yes"),
        ("False", "True"),
        ("EU", "NA"),
        ("1.0", "1.50"),
    ],
)
def test_labels_keep_their_type_and_spelling(labels):
    rows = [{"y": labels[1]}, {"y": labels[0]}, {"y": None}]
    table = read(json.dumps(rows))
    target = from_stored(to_stored(Target.fit(table, "y", classes=True)))
    assert json.dumps(target.classes) == json.dumps(labels)
    np.testing.assert_equal(target.encode_table(table), [1, 0, NAN])
    content = csv_of(x=[1, 2, 3, 4], y=[*labels, "", "8"]).encode()
    np.testing.assert_equal(target.encode_cells(read_cells(content)), [0, 1, NAN, -1])
    assert target.position(labels[1]) == target.position(str(labels[1])) == 1


def test_whole_labels_stay_whole_beside_gaps():
    for content in ("x,y\n1,0\n2,NA\n3,1\n", '[{"y": 0}, {"y": "NA"}, {"y": 1}]'):
        assert json.dumps(Target.fit(read(content), "y", classes=True).classes) == "[0, 1]"


def test_regression_targets():
    target = Target.fit(read("y;x\n1.000,5;1\n2;2\n"), "y", classes=False)
    assert target.classes is None
    np.testing.assert_equal(target.encode_cells(read_cells([{"y": "3.000"}, {}])), [3000, NAN])


def test_unusable_targets():
    table = read(csv_of(n=range(1001), blank=[""] * 1001, kind=["a"] * 1001))
    for name, classes, words in (
        ("n", True, "limit"),
        ("blank", True, "empty"),
        ("kind", False, "numbers"),
    ):
        with pytest.raises(InputError, match=f"'{name}'.*{words}"):
            Target.fit(table, name, classes)
    with pytest.raises(InputError, match="'b' is not a class"):
        Target.fit(table, "kind", classes=True).position("b")


def test_a_file_in_the_other_order_of_day_and_month_is_refused_and_not_misread():
    schema = fit(csv_of(v=["25/01/2024", "01/02/2024", "26/03/2024"], other=[1, 2, 3]))
    american = ["01/02/2024", "01/25/2024", "01/26/2024", "01/27/2024"]
    content = csv_of(v=american, other=[1, 2, 3, 4]).encode()
    with pytest.raises(InputError, match=r"'v' has the month first.*`dayfirst` to false"):
        schema.encode_cells(read_cells(content))
    x = schema.encode_cells(read_cells(content, ReadOptions(dayfirst=False))).x
    np.testing.assert_equal(x[0], schema.encode_rows([{"v": "2024-01-02", "other": 1}]).x[0])
    one_slip = csv_of(v=american[:2], other=[1, 2]).encode()
    assert codes(schema.encode_cells(read_cells(one_slip))) == ["unreadable_values"]


def test_a_short_frame_gives_the_features_that_a_long_one_does():
    rng = np.random.default_rng(0)
    gaps = rng.random(150) < 0.2
    frame = pd.DataFrame(
        {
            "single": np.where(gaps, np.nan, rng.normal(size=150)).astype(np.float32),
            "large": rng.integers(2**60, size=150),
            "nullable": pd.Series(rng.integers(5, size=150), dtype="Int64").mask(gaps),
            "flag": pd.Series(rng.random(150) < 0.5, dtype="boolean").mask(gaps),
            "kind": pd.Series(rng.choice(["a", "NA", " b"], 150)).mask(gaps),
            "level": pd.Series(rng.integers(3, size=150), dtype="category").mask(gaps),
            "price": [f"${value:,}" for value in rng.integers(10**5, size=150)],
            "when": pd.Series(pd.date_range("2024-03-01", periods=150, freq="31h")).mask(gaps),
            "zoned": pd.date_range("2024-03-01", periods=150, freq="31h", tz="Asia/Tokyo"),
        }
    )
    table = read_table(frame)
    schema = Schema.fit(table, table.names)
    for whole in (frame, pl.from_pandas(frame.astype({"level": object})), frame[["when"]]):
        own = schema if whole.shape[1] > 1 else Schema.fit(table, ["when"])
        singles = np.vstack([own.encode(whole[i : i + 1]).x for i in range(150)])
        np.testing.assert_array_equal(singles, own.encode(whole).x)
