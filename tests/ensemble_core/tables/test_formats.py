import datetime
import decimal
import gzip
import io
import json
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ensemble_core.errors import InputError
from ensemble_core.tables import Table, limits, read_batches
from ensemble_core.tables.formats import json_text
from tests.ensemble_core.tables.helpers import (
    codes,
    column_of,
    read,
    refused,
    rows,
    values_of,
    workbook,
)

RECORDS = [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]
LINES = [("a", "b"), (1, "x"), (2, "y")]


def parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps({"rows": RECORDS}, indent=2),
        json.dumps({"count": 2, "results": RECORDS}),
        json.dumps(LINES),
        "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-16"),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps({"a": [1, 2], "b": ["x", "y"]}),
        *(pd.DataFrame(RECORDS).to_json(orient=o) for o in ("split", "columns", "index")),
        parquet(pl.DataFrame(RECORDS)),
        pd.DataFrame(RECORDS, index=[7, 3]).to_parquet(),
        workbook(data=LINES),
        gzip.compress(workbook(data=LINES)),
        RECORDS,
        pl.DataFrame(RECORDS),
        pd.DataFrame(RECORDS),
    ],
    ids=range(17),
)
def test_every_shape_gives_the_same_table(content):
    table = read(content)
    assert (table.records(), table.warnings) == (RECORDS, [])


def test_nested_mixed_and_long_json_values():
    records = [
        {"at": {"x": 1.5}, "tags": ["a"], "id": 2**64 + 1, "dose": 1.234, "flag": True},
        {"at": None, "tags": [], "id": 5, "dose": "2,5", "flag": "false"},
    ]
    assert read(json.dumps(records)).records() == [
        {"at.x": 1.5, "tags": '["a"]', "id": str(2**64 + 1), "dose": 1.234, "flag": True},
        {"at.x": None, "tags": "[]", "id": "5", "dose": 2.5, "flag": False},
    ]


def test_a_late_key_is_in_every_batch(monkeypatch):
    monkeypatch.setattr(json_text, "RECORDS_AT_ONCE", 4)
    content = ('{"x": 1}\n' * 9 + '{"x": 2.5, "promo": "spring"}\n').encode()
    assert rows(read(content)) == [(1, None)] * 9 + [(2.5, "spring")]
    assert [batch.frame.shape for batch in read_batches(content)] == [(4, 2), (4, 2), (2, 2)]


def test_bad_json_names_its_line():
    refused('{"a": 1}\n{"a": 2}\n{"a": }\n{"a": 4}\n', "line 3")
    refused('[\n{"a": 1},\n]', "line 3")
    refused('{"a": 1}\n7\n', "Row 2")


def test_workbook_values():
    day, moment = datetime.date(2024, 2, 1), datetime.datetime(2024, 2, 1, 9, 30)
    lines = [
        ("Sales",),
        (),
        ("region", "day", "at", "code", "sum", "paid"),
        ("North", day, moment, "007", 1.5, True),
        (None, day, moment, "010", "#DIV/0!", False),
        ("South", day, moment, "011", 4, True),
        ("Total", None, None, None, 5.5),
    ]

    def merge(book):
        book.active.merge_cells("A1:F1")
        book.active.merge_cells("A4:A5")

    table = read(workbook(merge, data=lines))
    assert rows(table) == [
        ("North", "2024-02-01", "2024-02-01T09:30:00", "007", 1.5, True),
        ("North", "2024-02-01", "2024-02-01T09:30:00", "010", None, False),
        ("South", "2024-02-01", "2024-02-01T09:30:00", "011", 4, True),
    ]
    assert codes(table) == ["skipped_rows", "totals_row", "unreadable_values"]


def test_sheets():
    content = workbook(Notes=[("Read me",)], Small=LINES, Large=[("n",), *[(1,)] * 60])
    assert read(content).records() == RECORDS and codes(read(content)) == ["other_sheets"]
    assert read(content, sheet="large").rows == read(content, sheet="3").rows == 60
    refused(content, "'Huge'", "'Large'", sheet="Huge")
    refused(content[:-99], "damaged")


def test_parquet_types():
    tokyo = pl.Series([datetime.datetime(2024, 1, 1, 5), None]).dt.replace_time_zone("Asia/Tokyo")
    frame = pl.DataFrame(
        {
            "money": [decimal.Decimal("1.10"), None],
            "at": tokyo.dt.cast_time_unit("ns"),
            "grade": pl.Series(["1", "2"], dtype=pl.Categorical),
            "x": [float("nan"), 1.0],
            "point": [{"x": 1}, None],
            "wait": [datetime.timedelta(minutes=1), None],
        }
    )
    expected = [
        (1.1, "2023-12-31T20:00:00+00:00", "1", None, 1, 60),
        (None, None, "2", 1, None, None),
    ]
    assert rows(read(parquet(frame))) == rows(read(frame)) == expected
    refused(parquet(frame)[:-20], "Parquet", "damaged")


def test_frames_keep_their_rows_and_dtypes():
    frame = pd.DataFrame(
        {
            "name": ["a", "b", "Total"],
            "n": pd.array([1, None, 2**60], "Int64"),
            "grade": pd.Categorical([3, None, 5]),
            "ok": pd.array([True, None, False], "boolean"),
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-01"]),
        }
    )
    table = read(frame)
    assert [c.type for c in table.columns] == [
        "category",
        "number",
        "category",
        "boolean",
        "datetime",
    ]
    assert rows(table)[1:] == [("b", *[None] * 4), ("Total", 2**60, 5, False, "2024-02-01")]
    assert read(np.array([[1.5, np.nan]])).records() == [{"column_1": 1.5, "column_2": None}]


def test_a_saved_table_opens_as_it_was(tmp_path):
    table = read("^n$,day,kind,ok\n1.5,2024-01-02,b,true\ninf,,a,\n-1,1970-01-02,b,false\n")
    table.save(tmp_path / "t[1].parquet")
    opened = Table.open(tmp_path / "t[1].parquet")
    assert (opened.describe(), opened.warnings) == (table.describe(), table.warnings)
    assert opened.records(1, 5) == table.records()[1:]
    number = opened.profile("^n$")
    assert (number.missing, number.distinct, number.minimum, number.maximum) == (1, 2, -1, 1.5)
    np.testing.assert_equal(opened.numbers("ok"), [1, np.nan, 0])
    assert opened.numbers("day")[2] == 86_400
    assert opened.codes("kind").tolist() == [1, 0, 1] and opened.codes("^n$").tolist() == [1, -1, 0]
    assert opened.take([2, 0]).records() == table.records()[::-2]
    with pytest.raises(InputError, match="did you mean 'kind'"):
        opened.profile("Kinds")
    with pytest.raises(InputError, match="'kind' holds text"):
        opened.numbers("kind")


def test_a_wide_table_is_read():
    content = pl.DataFrame(np.arange(3 * 2500).reshape(3, -1) / 4).write_csv()
    assert rows(read(content))[2][-1] == 7499 / 4


def test_limits(monkeypatch):
    def far_cell(book):
        book.active["XFD1048576"] = 1

    wide = ",".join(f"c{i}" for i in range(limits.MAX_COLUMNS + 1))
    refused(f"{wide}\n{wide}\n", "20,000")
    refused(wide[:20_000] + "\n" + "1,2\n" * 50_000, "far fewer values")
    refused(workbook(far_cell, data=LINES), "1,048,576 rows", "limit")
    refused("[" * 5000, "nested")
    refused('{"a":' * 40 + "1" + "}" * 40, "nested")
    refused("a,b\n" + "1,x\n" * 300 + "2," + "x" * 1_000_001, "1,000,000 characters")
    assert len(values_of(column_of(["x" * 200_000]))[0]) == 200_000
    monkeypatch.setattr(limits, "ALWAYS_EXPANDED_BYTES", 2**20)
    refused(gzip.compress(b"0" * 2**23), "expands")


@pytest.mark.parametrize("shift", range(3))
def test_one_long_line_is_utf_8_wherever_a_block_ends(shift):
    records = [{"note": "a" * (1 + shift)}, *[{"note": "東京" * 5_000}] * 80]
    table = read(json.dumps(records, ensure_ascii=False))
    assert (table.records(), table.warnings) == (records, [])


def test_json_lines_whose_errors_cancel_are_refused():
    refused('{"a": 1}\n{"a": 2}\n{"a": [3\n4]}\n{"a": 5}, {"a": 6}\n', "not valid at line 4")


def test_cells_merged_down_a_column_of_an_opendocument_sheet_fill_their_rows():
    def row(first, number):
        return (
            f'<table:table-row>{first}<table:table-cell office:value-type="float" '
            f'office:value="{number}"/></table:table-row>'
        )

    def text(value, rows=1):
        return (
            f'<table:table-cell office:value-type="string" table:number-rows-spanned="{rows}">'
            f"<text:p>{value}</text:p></table:table-cell>"
        )

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    sheet = (
        '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
        f"<table:table-row>{text('town')}{text('n')}</table:table-row>"
        f"{row(text('Rome', 2), 1)}{row('<table:covered-table-cell/>', 2)}{row(text('Oslo'), 3)}"
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{sheet}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert rows(read(content.getvalue())) == [("Rome", 1), ("Rome", 2), ("Oslo", 3)]
