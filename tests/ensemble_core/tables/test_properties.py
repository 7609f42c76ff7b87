import csv
import datetime
import gzip
import io
import json

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.tables import read_batches, read_cells, read_table
from ensemble_core.tables.values.numbers import read_number, read_numbers
from ensemble_core.tables.values.text import Spelling, Unreadable
from tests.ensemble_core.tables.helpers import as_csv, read, workbook

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)

WORDS = ["Zürich", "plain", "a, b", "x;y", 'say "hi"', "two\nlines", "東京", "it's", "p|q", "NA"]
VALUES = {
    "whole": st.integers(-(10**9), 10**9),
    "amount": st.integers(-(10**8), 10**8).map(lambda cents: cents / 100),
    "word": st.sampled_from(WORDS),
    "code": st.integers(0, 999).map("{:04}".format),
    "flag": st.booleans(),
    "day": st.dates(datetime.date(1950, 1, 1), datetime.date(2050, 1, 1)),
}


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(list(VALUES)), max_size=5))
    height = draw(st.integers(2, 25))
    columns = {"key": [f"row{i}" for i in range(height)]}
    for i, kind in enumerate(kinds):
        rest = st.lists(VALUES[kind] | st.none(), min_size=height - 1, max_size=height - 1)
        columns[f"{kind} {i}"] = [draw(VALUES[kind]), *draw(rest)]
    columns["share"] = [0.25 + i for i in range(height)]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@st.composite
def saved(draw, records):
    """The records as a file in some ordinary dialect, and the options that it needs."""
    names = list(records[0])
    form = draw(st.sampled_from(["text"] * 6 + ["lines", "parquet", "workbook"]))
    if form == "lines":
        return "\n".join(json.dumps(record, default=str) for record in records).encode(), {}
    if form == "parquet":
        content = io.BytesIO()
        pl.DataFrame(records).write_parquet(content)
        return content.getvalue(), {}
    title = draw(st.sampled_from([[], [["Report"], []], [["Report", *[""] * (len(names) - 1)]]]))
    if form == "workbook":
        return workbook(data=[*title, names, *(list(r.values()) for r in records)]), {}

    group, mark = draw(st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")]))
    dates = draw(st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y"]))

    def write(value):
        if isinstance(value, datetime.date):
            return value.strftime(dates)
        if type(value) in (int, float):
            return f"{value:,}".translate(str.maketrans({",": group, ".": mark}))
        return value

    trailing = [""] * draw(st.integers(0, 1))
    lines = [names, *([write(value) for value in record.values()] for record in records)]
    text = as_csv(
        [*title, *(line + trailing for line in lines), *[[]] * draw(st.integers(0, 2))],
        delimiter=(separator := draw(st.sampled_from(",;\t|"))),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    content = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))
    options = {"dayfirst": dates.startswith("%d")} if dates[:2] in ("%d", "%m") else {}
    if (separator, mark) in ((",", ","), (";", ".")):
        options["decimal"] = mark
    return (gzip.compress(content) if draw(st.booleans()) else content), options


@seeded
@given(st.data())
def test_a_table_survives_any_ordinary_dialect(data):
    records = data.draw(tables())
    content, options = data.draw(saved(records))
    table = read(content, **options)
    expected = json.loads(json.dumps(records, default=str))
    assert table.records() == expected

    schema = Schema.fit(table, table.names)
    x = schema.encode_table(table)
    np.testing.assert_equal(schema.encode_rows(expected).x, x)
    np.testing.assert_equal(schema.encode(content).x, x)
    batches = read_batches(content, rows=7, known=schema.known)
    batches = [schema.encode_cells(batch).x for batch in batches]
    np.testing.assert_equal(np.vstack(batches), x)


PIECES = [
    *",;\t|\n\n\n\r\"' .-#[]{}:%$\0\\",
    "1",
    "007",
    "2.5",
    "1,234",
    "a",
    "é",
    "NA",
    "Total",
    "true",
]
PIECES += ["01/02/2024", "2024-01-31", "T10:00", "9" * 20, "1e999", '{"a":', "sep=", "# ", "kg"]
STARTS = [b"", b"\xff\xfe", b"PK\x03\x04", b"PAR1\x15", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"x^"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(PIECES),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "", "rows", "0"]), inner),
    max_leaves=12,
)
ANY_BYTES = st.one_of(
    st.builds(bytes.__add__, st.sampled_from(STARTS), st.binary(max_size=200)),
    st.lists(st.sampled_from(PIECES), max_size=60).map(lambda pieces: "".join(pieces).encode()),
    JSON.map(lambda value: json.dumps(value).encode()),
)


@settings(seeded, max_examples=600)
@given(ANY_BYTES)
def test_any_bytes_give_a_table_or_a_clear_refusal(content):
    try:
        table = read_table(content)
    except InputError as error:
        assert str(error).endswith((".", "?")) and len(str(error).encode()) < 1_000
        return
    assert len(json.loads(json.dumps(table.records(), allow_nan=False))) == table.rows > 0
    assert len(table.describe()) == len(set(table.names)) > 0
    schema = Schema.fit(table, table.names)
    assert not np.isinf(schema.encode_table(table)).any()
    assert len(schema.encode_cells(read_cells(content)).x) == table.rows


@seeded
@given(
    st.lists(st.text("0123456789" * 2 + ".,.,-+e ", max_size=9), min_size=1, max_size=20),
    st.sampled_from([",", ".", ""]),
)
def test_a_column_of_numbers_reads_as_its_values_do_alone(texts, thousands):
    def alone(text):
        try:
            return read_number(text, Spelling(thousands))
        except Unreadable:
            return np.nan

    together = read_numbers(pl.Series(texts), Spelling(thousands)).values
    np.testing.assert_equal(together, [alone(text) for text in texts])
