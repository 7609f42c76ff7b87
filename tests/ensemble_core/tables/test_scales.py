import pytest

from ensemble_core import read_cells
from tests.ensemble_core.tables.helpers import codes, column_of, csv_of, fit, values_of

MINUTES = [f"{i} min" for i in range(10, 40)] + ["1h 5m"]
SECONDS = [*range(600, 2400, 60), 3900]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["5%", "7", "0"], [0.05, 0.07, 0]),
        (["5%", "20%", "12.3", "-6"], [0.05, 0.2, 0.123, -0.06]),
        (["5%", "20%", "0.1"], [0.05, 0.2, 0.1]),
        (["5%", "20%", "0.1", "10"], [0.05, 0.2, 0.1, 0.1]),
        (["1%", "100%", "1", "35"], [0.01, 1, 0.01, 0.35]),
        (["$5", "6 USD", "7", "€0"], [5, 6, 7, 0]),
        ([*MINUTES, "25"], [*SECONDS, 1500]),
        ([*MINUTES, "1500"], [*SECONDS, 1500]),
    ],
)
def test_the_other_values_settle_a_plain_number(written, expected):
    table = column_of(written)
    assert (values_of(table), codes(table)) == (expected, [])


@pytest.mark.parametrize(
    "written",
    [["0.2%", "90%", "0.5"], ["$1", "€2"], [*(f"{i}:30" for i in range(8, 20)), "930"]],
)
def test_an_unclear_column_is_kept_as_written(written):
    table = column_of(written)
    assert (values_of(table), codes(table)) == (written, ["mixed_units"])


def test_a_rare_other_currency_is_missing_and_quoted():
    table = column_of([*(f"${i}" for i in range(40)), "€7"])
    assert values_of(table) == [*range(40), None]
    assert codes(table) == ["mixed_units", "unreadable_values"]
    assert "€7" in table.warnings[1].message


def test_a_file_is_scored_as_it_was_trained_on_and_json_rows_stand_alone():
    content = csv_of(a=["5%", "20%", "10"], b=["0.1%", "0.3%", "0.2"])
    schema = fit(content)
    scored = schema.encode_cells(read_cells(content.encode()))
    assert scored.x.tolist() == [[0.05, 0.001], [0.2, 0.003], [0.1, 0.002]]
    rows = [{"a": "0.5%", "b": 0}, {"a": 0.3, "b": 0}] * 200
    assert schema.encode(rows).x[:2, 0].tolist() == [0.005, 0.3]
