"""Columns that are read together give what each gives alone."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.tables import bulk, inference, read_cells
from ensemble_core.tables.formats import records
from tests.ensemble_core.tables.helpers import as_csv, codes, csv_of, fit, read, rows

quick = settings(derandomize=True, deadline=None, max_examples=60)

CELLS = [
    st.integers(-999, 999).map(str),
    st.integers(-9999, 9999).map(lambda cents: str(cents / 100)),
    st.sampled_from(["1", "2.5", "NA", "", "?", "nan", "1e3"]),
    st.sampled_from(["1", "20", "007", "NA"]),
    st.sampled_from(["1", "9007199254740993", "12"]),
    st.sampled_from(["NA", "", "null"]),
    st.sampled_from(["5", "6", "7", "8", "five", "$9", "inf"]),
]
COLUMNS = st.lists(
    st.one_of([st.lists(cells, min_size=9, max_size=9) for cells in CELLS]), min_size=1, max_size=6
)


def content_of(columns):
    return csv_of(row=list("abcabcabc"), **{f"c{i}": cells for i, cells in enumerate(columns)})


@quick
@given(COLUMNS)
def test_plain_columns_are_typed_as_if_each_were_studied(columns):
    together = read(content_of(columns), header=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inference, "parse_plain", lambda cells, names: {})
        alone = read(content_of(columns), header=True)
    assert (together.records(), together.warnings) == (alone.records(), alone.warnings)
    assert [c.type for c in together.columns] == [c.type for c in alone.columns]


@quick
@given(COLUMNS)
def test_figures_from_one_sort_are_those_of_the_values(columns):
    for column in read(content_of(columns), header=True).columns:
        if column.type == "number" and (values := sorted(column.values.drop_nulls())):
            assert (column.minimum, column.maximum) == (values[0], values[-1])
            assert (column.distinct, column.missing) == (len(set(values)), 9 - len(values))
            assert column.example == values[len(values) // 2]
            assert type(column.example) is type(values[0])


@pytest.mark.parametrize("cells", [3, 7, 100])
def test_each_column_keeps_its_place_and_its_own_warning(monkeypatch, cells):
    monkeypatch.setattr(bulk, "BULK_CELLS", cells)
    schema = fit(csv_of(a=[1, 2, 3], town=list("xyx"), b=[4, 5, 6], c=[7, 8, 9], d=[1, 0, 5]))
    asked = csv_of(d=[10, "lots", 12], c=[7, 8, 9], b=["few", 5, 6], town=list("yxx"), a=[1, 2, 3])
    encoded = schema.encode_cells(read_cells(asked.encode()))
    expected = [[1, 1, np.nan, 7, 10], [2, 0, 5, 8, np.nan], [3, 0, 6, 9, 12]]
    np.testing.assert_array_equal(encoded.x, expected)
    assert [notice.column for notice in encoded.warnings] == ["b", "d"]


def test_a_late_point_among_decimal_commas_marks_thousands():
    lines = [("day", "amount"), *[("31.01.2024", "12,5")] * 300]
    assert rows(read(as_csv(lines, delimiter=";")))[-1] == ("2024-01-31", 12.5)
    table = read(as_csv([*lines, ("31.01.2024", "1.250")], delimiter=";"))
    assert rows(table)[-2:] == [("2024-01-31", 12.5), ("2024-01-31", 1250)]
    assert not codes(table)


VALUES = st.sampled_from([None, 1, 2**60, 2.5, 1.234, "7", "x", True, {"k": 1}])


@quick
@given(st.lists(st.dictionaries(st.sampled_from("abc"), VALUES, min_size=1), min_size=1))
def test_records_read_the_same_in_groups_of_any_size(given_records):
    content = json.dumps(given_records).encode()
    whole = read_cells(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "RECORDS_AT_ONCE", 2)
        grouped = read_cells(content)
    assert (grouped.frame.to_dicts(), grouped.strings) == (whole.frame.to_dicts(), whole.strings)


@pytest.mark.parametrize("cell", ['"Alien" or "Aliens"', ' "x"', '5" by 3"', '"a ""b"""'])
def test_odd_quotes_do_not_depend_on_the_other_rows(cell):
    content = f"title\tyear\tstars\n{cell}\t1979\t5\n" + "Heat\t1995\t4\nUp\t2009\t3\n" * 3
    assert rows(read(content))[0] == rows(read(content + "Jaws\t1975\n" + "Up\t2009\t3\n"))[0]
