"""Long columns and files take quicker paths, which must give what the careful ones do."""

import json
from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests.ensemble_core.tables.helpers import codes, csv_of, read, refused

MOMENTS = [datetime(2023, 1, 1) + timedelta(seconds=30_011 * i) for i in range(1200)]


def values(table):
    return table.columns[0].values.to_list()


@pytest.mark.parametrize("form", ["%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M:%S", "%Y-%m-%d %H:%M:%S"])
def test_timestamps_with_a_few_odd_ones(form):
    odd = ["2024-02-29T07:00", "13/13/2023 10:00:00", "", "2023-01-31 10:61:00"]
    table = read(csv_of(at=[*(m.strftime(form) for m in MOMENTS), *odd], n=range(1204)))
    assert values(table) == [*MOMENTS, datetime(2024, 2, 29, 7), None, None, None]
    assert "2 values" in table.warnings[-1].message


@pytest.mark.parametrize("spell", [datetime.isoformat, lambda moment: str(moment)[:-3]])
def test_offsets_that_differ_by_row(spell):
    zoned = [m.replace(tzinfo=timezone(timedelta(hours=i % 5 - 2))) for i, m in enumerate(MOMENTS)]
    table = read(csv_of(at=list(map(spell, zoned)), n=range(1200)))
    assert values(table) == [moment.astimezone(UTC) for moment in zoned]


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M:%S"])
@pytest.mark.parametrize("rows", [40, 1200])
def test_a_leap_second_is_the_start_of_the_next_minute(form, rows):
    leap = datetime(2016, 12, 31, 23, 59).strftime(form.replace("%S", "60"))
    table = read(csv_of(at=[*(m.strftime(form) for m in MOMENTS[:rows]), leap], n=range(rows + 1)))
    assert values(table) == [*MOMENTS[:rows], datetime(2017, 1, 1)]


def test_identifiers_are_counted_once_clean():
    ids = [f"é{i}" for i in range(12_000)]
    for more in ([], ["é5"], ["e\u03015", "é6\xa0"]):
        assert (
            read(csv_of(id=ids + more, n=range(12_000 + len(more)))).columns[0].distinct == 12_000
        )


def test_json_lines_that_turn_odd_late():
    plain = "".join(json.dumps({"id": i, "note": "x" * 100}) + "\n" for i in range(6000))
    table = read(plain + '{"id": 123456789012345678901234567890, "note": NaN}\n')
    assert values(table)[-2:] == ["5999", "123456789012345678901234567890"]
    assert "unreadable_values" not in codes(table)
    refused(plain + '{"id": 1,,}\n', "line 6001")
