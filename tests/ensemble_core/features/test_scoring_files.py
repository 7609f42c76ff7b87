"""A file to be scored is read by what the model knows."""

import datetime
import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.features.target import Target
from ensemble_core.tables import ReadOptions, Table, read_batches
from ensemble_core.tables.formats.csv import reader
from tests.ensemble_core.tables.helpers import as_csv, csv_of, fit, read, workbook

NAN = float("nan")
PAIR = "a,b\n0.5,1\n2.25,7\n"


def features(schema, content, **options):
    source = content.encode() if isinstance(content, str) else content
    batches = read_batches(source, ReadOptions(**options), 3, schema.known)
    return np.vstack([schema.encode_cells(batch).x for batch in batches])


@pytest.mark.parametrize(
    ("trained", "content", "meant"),
    [
        (PAIR, "a,b\n,\n1,2\n\n,\n3,4\n,\n\n", [NAN, 1, NAN, 3, NAN]),
        (PAIR, "a,b\n,\n", [NAN]),
        (PAIR, "```csv\na,b\n1,2\n3,4\n```\n", [1, 3]),
        (PAIR, "a,b\n-,-\n" + "1,2\n" * 6, [NAN, *[1] * 6]),
        (PAIR, ",\n1,2\n,5\n", [NAN, 1, NAN]),
        (PAIR, ",2\n,5\n", [NAN, NAN]),
        (PAIR, "Title\n\nB,A\n1,2\n3,4\n\nSource: a survey\n", [2, 4]),
        (PAIR, "a,b,k\n1,2,x\n3,4,y\n2,3,Average\n4,6,Total\n", [1, 3, 2, 4]),
        (PAIR, 'a,b,sizes\n1.234,2,"1,5"\n5,1,"3,5"\n', [1.234, 5]),
        (PAIR, 'a,b\n1.234,2\n5,"3,5"\n', [1.234, 5]),
        (PAIR, "a;b\n1,234;2,5\n5;3,5\n", [1.234, 5]),
        (PAIR, workbook(data=[["a", "b"], [None, None], [1, 2], [], [3, 4]]), [NAN, 1, NAN, 3]),
        (PAIR, '[["a", "b"], [null, null], [1, 2], [null, null]]', [NAN, 1, NAN]),
        ("a\n1\n2\n", 'a\n\n1\n2\n\n""\n3\n\n', [NAN, 1, 2, NAN, NAN, 3]),
        ("a\n1\n2\n", "a\r\r\n1\r\r\n2\r\r\n", [1, 2]),
        ("0,1,2\n.5,.2,.1\n.3,.4,1.5\n", "0,1,2\n3,4,5\n0,1,2\n", [3, 0]),
        ("0,1,2\n.5,.2,.1\n.3,.4,1.5\n", "3,4,5\n0,1,2\n1,1,1\n", [3, 0, 1]),
        ("a;b\n5,7;x\n1,25;y\n", 'a,b\n"5,707",x\n', [5.707]),
        ('a,b\n"5,707",x\n12,y\n', "a;b\n5,707;x\n", [5707]),
    ],
)
def test_every_record_is_answered_in_order(trained, content, meant):
    np.testing.assert_equal(features(fit(trained), content)[:, 0], meant)


@pytest.mark.parametrize("content", ["a;b\n1,234;2\n", 'a,b\n1.234,"2,5"\n1,"3,5"\n'])
def test_an_unclear_mark_is_refused_with_its_option(content):
    with pytest.raises(InputError, match=r"'a'.*`decimal`"):
        features(fit(PAIR), content)
    assert features(fit(PAIR), content, decimal=",")[0, 0] in (1.234, 1234)


def test_a_missing_column_is_named_beside_all_that_the_file_has():
    with pytest.raises(InputError, match="no column 'b'; it has 'a', 'churned'"):
        features(fit(PAIR), "a,churned\n1,2\n")


def test_the_day_order_is_settled_once_for_the_whole_file(monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 100)
    content = csv_of(v=["01/02/2024"] * 200 + ["02/13/2024", "02/14/2024"], n=range(202))
    days = features(fit("v\n2024-01-01\n2024-03-05\n"), content)[:, 0]
    assert set(days[:200]) == {19724}
    with pytest.raises(InputError, match="`dayfirst` to false"):
        features(fit("v\n25/01/2024\n01/03/2024\n"), content)


def test_short_years_are_those_nearest_to_training():
    schema = fit(csv_of(v=[f"{year}-03-15" for year in range(1920, 1980)]))
    short, full = (schema.encode_rows([{"v": v}]).x for v in ("15-Mar-25", "1925-03-15"))
    np.testing.assert_equal(short, full)


def test_a_timestamp_keeps_its_own_clock(tmp_path):
    written = ["2024-06-05T00:30:00+09:00", "2024-06-06 12:00:00-05:00", "2024-06-07T03:00:00Z", ""]
    read(csv_of(v=written, n=range(4))).save(tmp_path / "table")
    table = Table.open(tmp_path / "table").take([0, 1, 2])
    schema = Schema.fit(table, ["v"])
    assert [feature.name for feature in schema.features] == [
        *("v: time", "v: day", "v: weekday", "v: hour")
    ]
    x = schema.encode_table(table)
    assert x[0, 0] == pytest.approx(19878 + 15.5 / 24)
    assert x[:, 1:].tolist() == [[5, 2, 0.5], [6, 3, 12], [7, 4, 3]]
    for zone in ("Asia/Tokyo", datetime.timezone(datetime.timedelta(hours=9))):
        frame = pd.DataFrame({"v": [pd.Timestamp("2024-06-05 00:30", tz=zone)] * 150})
        np.testing.assert_equal(schema.encode(frame).x[0], x[0])


@pytest.mark.parametrize("repeats", [1, 700])
def test_codes_that_differ_by_a_last_zero_stay_apart(tmp_path, repeats):
    content = csv_of(v=np.repeat(["3.1", "3.9", "3.10"], repeats), n=range(3 * repeats))
    read(content).save(tmp_path / "table")
    table = Table.open(tmp_path / "table")
    assert table.records(0, 1) == [{"v": 3.1, "n": 0}] and table.warnings[0].code == "same_number"
    schema, target = Schema.fit(table, ["v"], ["v"]), Target.fit(table, "v", classes=True)
    assert sorted(schema.inputs[0].values) == list(target.classes) == ["3.1", "3.10", "3.9"]
    assert target.encode_table(table)[::repeats].tolist() == [0, 2, 1]
    np.testing.assert_equal(features(schema, content), schema.encode_table(table))


@pytest.mark.parametrize(
    "labels", [("1", "2", "None"), ("1", "1.0"), ("True", "true"), ("1 Jan 2024", "2 Jan 2024")]
)
def test_strings_in_memory_stay_labels(labels):
    table = read(pl.DataFrame({"y": labels * 3}))
    target = Target.fit(table, "y", classes=True)
    assert target.classes == labels
    assert target.encode_table(table).tolist() == [*range(len(labels))] * 3


@pytest.mark.parametrize("name", ["id", "", "Unnamed: 0", "PassengerId", "row_number", "#", "No."])
def test_a_column_that_counts_the_rows_is_no_feature(name):
    for numbers in (range(1, 41), np.random.default_rng(0).permutation(40)):
        schema = fit(csv_of(**{name: numbers}, day=range(40), shop_id=[1, 2, 3, 4] * 10))
        assert [each.name for each in schema.inputs] == ["day", "shop_id"]


def test_a_parquet_file_keeps_its_digits():
    frame = pl.DataFrame({"a": pl.Series([0.1], dtype=pl.Float32), "b": [Decimal("1.50")]})
    frame.write_parquet(content := io.BytesIO())
    [batch] = read_batches(content.getvalue())
    assert batch.frame.write_csv() == "a,b\n0.1,1.50\n"
    assert fit(PAIR).encode_cells(batch).x.tolist() == [[np.float32(0.1), 1.5]]


VALUES = {
    "length": ["1.234", "12.500", "0.5", "7", "-3.25", "9999"],
    "power": [f"{i} bhp" for i in range(60, 75)],
    "wage": [f"€{i}K" for i in range(1, 12)] + ["€1.5M"],
    "trip": [f"{i}h 5m" for i in range(12)],
    "grade": ["Average", "Total", "good", "NA", "# 5", "grade"],
    "version": ["3.1", "3.10", "3.9"],
    "day": ["25/01/2024", "01/02/2024", "03/04/24"],
    "at": ["2024-06-05T12:00:00+09:00", "2024-06-06T23:00:00-05:00", "2024-06-07 01:00:00"],
}
ROWS = st.fixed_dictionaries(
    {name: st.sampled_from(values) | st.none() for name, values in VALUES.items()}
    | {"ignored": st.sampled_from(["3,5", "1.000,5", "02/13/2024", "Total", None])}
) | st.just(dict.fromkeys([*VALUES, "ignored"]))


@pytest.fixture(scope="module")
def schema():
    columns = {name: (values * 20)[:50] for name, values in VALUES.items()}
    return fit(csv_of(**columns), ["version"], missing="length:9999")


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(ROWS, min_size=1, max_size=8))
def test_a_row_gets_the_same_features_alone_among_others_and_by_every_route(schema, records):
    alone = np.vstack([schema.encode([record]).x for record in records])
    frame = pl.DataFrame(records, schema=dict.fromkeys(records[0], pl.String))
    lines = [frame.columns, *frame.rows()]
    frame.write_parquet(parquet := io.BytesIO())
    files = [
        *(as_csv(lines, delimiter=separator).encode() for separator in ",;\t"),
        "\n".join(map(json.dumps, records)).encode(),
        json.dumps(lines).encode(),
        parquet.getvalue(),
    ]
    for source in (records, frame, pd.DataFrame(records), pl.concat([frame] * 101), *files):
        x = schema.encode(source).x
        np.testing.assert_equal(x if len(x) <= 100 else x[: len(records)], alone)
    for content in files:
        np.testing.assert_equal(features(schema, content), alone)
    np.testing.assert_equal(features(schema, as_csv(lines[:2])), alone[:1])
