from datetime import UTC, date, datetime
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.tables import ReadOptions, read_cells, read_table
from ensemble_core.tables.combining import Addend, combine


def addend(text, **options):
    content, options = text.encode(), ReadOptions(header=True, **options)
    table = read_table(content, options)
    return Addend("part", table, options.types, lambda: read_cells(content, options))


def values(*parts):
    table = combine([addend(part) if isinstance(part, str) else part for part in parts])
    return {column.name: column.values.to_list() for column in table.columns}


def test_columns_are_matched_by_name_and_each_file_keeps_its_conventions():
    parts = [addend("day;cost\n31/01/2024;1.234,5\n"), addend("Cost,day,note\n2.5,02/13/2024,x\n")]
    assert values(*parts) == {
        "day": [date(2024, 1, 31), date(2024, 2, 13)],
        "cost": [1234.5, 2.5],
        "note": [None, "x"],
    }
    table = combine(parts)
    assert (
        table.profile("day").spelling.dayfirst and table.profile("cost").spelling.thousands == "."
    )
    assert [notice.code for notice in table.warnings] == ["absent_columns"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("12345 54321", "01234 12345", ["12345", "54321", "01234", "12345"]),
        ("1 2", "2 A", ["1", "2", "2", "A"]),
        ("1 2", "2.5 3", [1, 2, 2.5, 3]),
        ("yes no", "Yes No", ["yes", "no", "yes", "no"]),
        ("yes no", "1 0", ["yes", "no", "yes", "no"]),
        ("true false", "0 1", [True, False, False, True]),
        (" ", "1 2", [None, None, 1, 2]),
        (
            "2024-01-01",
            "2024-01-02T03:00:00Z",
            [datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 2, 3, tzinfo=UTC)],
        ),
    ],
)
def test_a_column_is_read_alike(first, second, expected):
    parts = ["k,c\n" + "".join(f"k,{v}\n" for v in part.split(" ")) for part in (first, second)]
    assert values(*parts)["c"] == expected


def test_a_stated_type_wins():
    assert values("c\n7\n8\n", addend("c\n8\n", types={"c": "category"}))["c"] == ["7", "8", "8"]


def test_tables_that_do_not_belong_together_are_refused():
    with pytest.raises(InputError, match="shares no column"):
        values("a\n1\n", "b\n1\n")
    with pytest.raises(InputError, match="'a' is a number elsewhere"):
        values("a\n" + "\n".join(map(str, range(99))), "a\nlow\nhigh\n")
    with pytest.raises(InputError, match="units"):
        values(*("a\n" + "".join(f"{n} {unit}\n" for n in range(30)) for unit in ("kg", "lb")))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.data())
def test_the_parts_of_a_file_combine_to_the_whole(data):
    kinds = [st.integers(1, 99).map(str), st.sampled_from(["007", "12", "x"]), st.just("1.5")]
    row = st.tuples(st.just("k"), *(kind | st.just("") for kind in kinds)).map(",".join)
    parts = [data.draw(st.lists(row, min_size=1, max_size=4)) for _ in range(2)]
    first, second, whole = ("\n".join(["k,a,b,c", *rows]) for rows in (*parts, parts[0] + parts[1]))
    assert values(first, second) == values(whole)


def test_offsets_and_codes_stay_as_written():
    files = [
        b"at,v\n2024-06-05T12:00:00+09:00,3.1\n2024-06-05T12:00:00-05:00,3.10\n",
        b"at,v\n2024-06-06T12:00:00,3.9\n",
    ]
    table = combine([Addend("", read_table(f), {}, partial(read_cells, f)) for f in files])
    schema = Schema.fit(table, table.names, ["v"])
    assert sorted(schema.inputs[1].values) == ["3.1", "3.10", "3.9"]
    assert "at: hour" not in [feature.name for feature in schema.features]


@pytest.mark.parametrize(("ids", "warnings"), [("ab", 0), ("aa", 1)])
def test_ids_that_only_name_the_rows_are_kept_and_not_missed(ids, warnings):
    table = combine([addend("x\n1\n"), addend(f"id,x\n{ids[0]},2\n{ids[1]},3\n")])
    assert table.profile("id").values.to_list() == [None, *ids]
    assert len(table.warnings) == warnings
