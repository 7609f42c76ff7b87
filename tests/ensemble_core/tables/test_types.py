import datetime

import numpy as np
import pytest

from ensemble_core.tables import read_table
from tests.ensemble_core.tables.helpers import (
    codes,
    column_of,
    csv_of,
    fit,
    read,
    refused,
    values_of,
    workbook,
)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["$1,234.50", "-$3", "$-4", "(2,000)", "$(5.50)"], [1234.5, -3, -4, -2000, -5.5]),
        (["1.234,5 €", "2.000 €", "0,75 €"], [1234.5, 2000, 0.75]),
        (["1\xa0234,5", "\N{MINUS SIGN}2", "3\u202f000"], [1234.5, -2, 3000]),
        (["CHF 1'234.5", "CHF 2"], [1234.5, 2]),
        (["12,34,567", "1,000"], [1_234_567, 1000]),
        (["1.234.567", "1.000"], [1_234_567, 1000]),
        (["1,234", "950"], [1234, 950]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "950"], [1.234, 950]),
        (["12.3%", "-7 %"], [0.123, -0.07]),
        (["1e3", "+2.5E-1", ".5", "12.50-"], [1000, 0.25, 0.5, -12.5]),
        (["\uff11\uff12\uff0e\uff15", " 3 "], [12.5, 3]),
        (["1", "NA", "?", "-", " ", "null", "#N/A", "NaN"], [1, *[None] * 7]),
        *[
            ([form.format(i) for i in range(12)], [scale * (i + 0.5) for i in range(12)])
            for form, scale in {
                **dict.fromkeys(["{}.5 kg", "{}.5bhp", "{},5 Kg", "{}.5 m2", "{}.5 K"], 1),
                **dict.fromkeys(["{}.5 l/100km", "{}.5 sq. ft.", "€{}.5/kg", "{}.5公斤"], 1),
                **dict.fromkeys(["€{}.5K", "{}.5k", "{},5 K €", "${}.5 k"], 1000),
                **dict.fromkeys(["{}.5M", "£{}.5m"], 10**6),
                **dict.fromkeys(["{}h 30m", "{}:30", "{}:30:00", "PT{}H30M", "{}h30"], 3600),
                **dict.fromkeys(["{:02}:30", "{:02}:30:00", "{:02}h 30m"], 3600),
            }.items()
        ],
        ([f"{i} year{'s' * (i != 1)}" for i in range(12)], list(range(12))),
        (["€0", "€1.1M", *(f"€{i}K" for i in range(1, 12))], [0, 1.1e6, *range(1000, 12000, 1000)]),
        ([*(f"{i}m" for i in range(500)), "19h"], [*range(0, 30_000, 60), 68_400]),
        ([f"{i}:00 PM" for i in (12, *range(1, 12))], list(range(43_200, 86_400, 3600))),
        (["1:00:00", *(f"{i}:00" for i in range(40, 60))], [3600, *range(2400, 3600, 60)]),
    ],
)
def test_numbers(written, meant):
    table = column_of(written)
    assert (table.profile("v").type, values_of(table), table.warnings) == ("number", meant, [])


def test_doubtful_marks_are_settled_by_the_file_or_by_the_user():
    assert read("a;b\n1.234;2,5\n7;3,5\n").records(0, 1) == [{"a": 1234, "b": 2.5}]
    assert read("a;b\n1.234;2.5\n7;3.5\n").records(0, 1) == [{"a": 1.234, "b": 2.5}]
    refused("a;b\n1.234;x\n", "'1.234'", "'a'", "decimal")
    assert values_of(column_of(["1.234"], ";", decimal=",")) == [1234]
    assert values_of(column_of(["1.234"], ";", decimal=".")) == [1.234]
    for separator, meant in ((";", 1.234), ("\t", 1234)):
        table = column_of(["1,234"], separator)
        assert (values_of(table), codes(table)) == ([meant], ["decimal_mark"])


@pytest.mark.parametrize(
    "written",
    [
        ["007", "07", "7"],
        [*map(str, range(500)), "0123"],
        ["9007199254740993", "9007199254740992"],
        [*map(str, range(500)), "12345678901234567890123"],
        ["NA", "EU", "-"],
        ["1", "2", "3+"] * 30,
        ["4K", "8K"] * 10,
        [f"{row}{seat}" for row in range(1, 20) for seat in "ABCDEF"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["10.0.0.1", "192.168.100.200"],
    ],
)
def test_codes_stay_as_written(written):
    table = column_of(written)
    assert (table.profile("v").type, values_of(table)) == ("category", written)


@pytest.mark.parametrize("last", [4.4, -1e300, 2**40])
def test_the_last_value_counts(last):
    assert values_of(column_of([*range(1500), last]))[-1] == last


@pytest.mark.parametrize("stray", ["see note", "inf", "#DIV/0!", "1e999"])
@pytest.mark.parametrize("count", [8, 1500])
def test_a_rare_stray_is_missing_and_quoted(stray, count):
    table = column_of([stray, *range(count)])
    assert values_of(table) == [None, *range(count)]
    assert stray in table.warnings[0].message and table.warnings[0].column == "v"


@pytest.mark.parametrize(
    ("written", "code"),
    [
        ([*range(40), *["low", "middle", "high"] * 5], "mixed_values"),
        (["$1", "€2"], "mixed_units"),
        (["31/01/24", "01/02/24"], "short_years"),
    ],
)
def test_doubts_are_pointed_out(written, code):
    assert codes(column_of(written)) == [code]


def test_a_column_may_have_its_own_word_for_missing():
    table = column_of([*range(40), *["unknown"] * 20])
    assert (table.profile("v").missing, codes(table)) == (20, ["unreadable_values"])


def test_both_zeros_are_one_value():
    assert column_of(["0.0", "-0.0", "0.5", ""]).profile("v").distinct == 2


def test_booleans_and_answers():
    table = column_of(["TRUE", "false", "True", "NA"])
    assert (table.profile("v").type, values_of(table)) == ("boolean", [True, False, True, None])
    assert values_of(column_of(["Yes", "No", "Yes", "yes "])) == ["Yes", "No", "Yes", "Yes"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *[
            (day, "2024-01-31")
            for day in (
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.1.2024", "31-Jan-24"),
                *("January 31st, 2024", "Wed, 31 Jan 2024", "31. Januar 2024", "2024年1月31日"),
                *("31JAN2024", "31 de enero de 2024", "2024-01-31 00:00:00"),
            )
        ],
        ("2024-02", "2024-02-01"),
        ("1/31/2024 12:05 AM", "2024-01-31T00:05:00"),
        ("31 Jan 2024 3:04:05 pm", "2024-01-31T15:04:05"),
        ("Wed Jan 31 15:04:05 2024", "2024-01-31T15:04:05"),
        ("2024-01-31T10:00:00.250", "2024-01-31T10:00:00.250000"),
        ("2024-01-31T10:00:00Z", "2024-01-31T10:00:00+00:00"),
        ("2024-01-31 01:00+05:30", "2024-01-30T19:30:00+00:00"),
        ("Wed, 31 Jan 2024 10:00:00 -0330", "2024-01-31T13:30:00+00:00"),
        ("2024-01-31 10:00:00 UTC", "2024-01-31T10:00:00+00:00"),
    ],
)
def test_dates(written, meant):
    table = column_of([written, ""])
    assert (table.profile("v").type, values_of(table)) == ("datetime", [meant, None])


def test_one_late_date_settles_the_order_of_all():
    assert values_of(column_of(["01/02/2024"] * 1500 + ["13/02/2024"]))[0] == "2024-02-01"
    assert values_of(column_of(["01/02/2024"] * 1500 + ["02/13/2024"]))[0] == "2024-01-02"


def test_an_open_order_is_never_guessed():
    content = csv_of(v=["01/02/2024 10:30", "03/04/2024 11:00"], y=[1, 2])
    refused(content, "'v'", "dayfirst")
    assert values_of(read(content, dayfirst=True))[0] == "2024-02-01T10:30:00"
    assert values_of(read(content, dayfirst=False))[0] == "2024-01-02T10:30:00"
    refused(csv_of(v=["13/02/2024", "02/13/2024"], y=[1, 2]), "13/02/2024", "02/13/2024")


def test_serial_dates_are_pointed_out_and_can_be_converted():
    content = csv_of(order_date=[45322, 45323], y=[1, 2])
    assert codes(read(content)) == ["serial_dates"]
    table = read(content, types={"order_date": "datetime"})
    assert table.records()[0]["order_date"] == "2024-01-31"


def test_free_text_is_told_from_categories():
    sentences = [f"the parcel came {days} days late" for days in range(40)]
    assert column_of(sentences).profile("v").type == "text"
    assert (
        column_of([f"包裹晚了{days}天才送到我们家里" for days in range(40)]).columns[0].type
        == "text"
    )
    assert column_of(["Bank transfer (automatic)", "Cash"] * 20).profile("v").type == "category"


@pytest.mark.parametrize(
    ("type_", "written", "meant"),
    [
        ("number", ["007", "x"], [7, None]),
        ("category", ["1.50", "2"], ["1.50", "2"]),
        ("boolean", ["Y", "0"], [True, False]),
        ("datetime", ["20240131"], ["2024-01-31"]),
        ("text", ["01/02/2024"], ["01/02/2024"]),
    ],
)
def test_types_correct_a_guess(type_, written, meant):
    table = column_of(written, types={"v": type_})
    assert (table.profile("v").type, values_of(table)) == (type_, meant)


def test_wrong_types_are_refused():
    refused("price\n1\n", "'prise'", "'price'", types={"prise": "number"})
    refused("town\nRome\n", "'town'", "number", types={"town": "number"})


def test_only_very_many_decimals_are_counted_by_estimate():
    steps = np.arange(200_000)
    few, many = read_table(np.c_[steps % 9_000, steps % 150_000] / 7).describe()
    assert few.distinct == 9_000 and many.distinct == pytest.approx(150_000, rel=0.02)


def test_one_odd_cell_never_sets_a_decimal_mark():
    assert values_of(read('v,sizes\n1.234,"3,5"\n12.500,2\n')) == [1.234, 12.5]
    refused('v,sizes\n1.234,"3,5"\n12.500,"2,4"\n', "'v'", "decimal")
    refused("v;b\n1.234;2,5\n7;3\n", "'v'", "decimal")
    for odd, usual in (("3,5", "1.234"), ("3,5", "1,234")):
        refused(csv_of(v=[odd, *[usual] * 9], y=range(10)), "'v'", "decimal")
    assert values_of(column_of(["3,5", "1.234", "2.345"], decimal=".")) == [3.5, 1.234, 2.345]


def test_one_column_of_dates_shows_the_order_of_another():
    table = read(csv_of(v=["01/02/2024", "03/04/2024"], end=["13/02/2024", "14/04/2024"]))
    assert values_of(table) == ["2024-02-01", "2024-04-03"]


@pytest.mark.parametrize("form", ["%d-%b-%y", "%d/%m/%y", "%d.%m.%y", "%B %d, %y 10:30"])
@pytest.mark.parametrize("years", [range(1940, 2000), range(1955, 2010), range(2020, 2040)])
def test_years_of_two_digits_are_kept_together(form, years):
    table = column_of([format(datetime.date(year, 3, 15), form) for year in years])
    assert [int(value[:4]) for value in values_of(table)] == list(years)
    assert codes(table) == ["short_years"]


@pytest.mark.parametrize("code", [9999, -200, 99, -999.9])
def test_a_number_for_no_answer_is_named_and_can_be_declared(code):
    hours = [30 + i / 4 for i in range(60)]
    [notice] = column_of([*hours, *[code] * 4]).warnings
    assert notice.column == "v" and f"`missing` to 'v:{code}'" in notice.message
    for missing in (code, f"v:{code}", [f"{code}", "n/k"], f"-1,{code}", {"v": [code]}):
        table = column_of([*hours, *[code] * 4], missing=missing)
        assert (values_of(table), table.warnings) == ([*hours, *[None] * 4], [])
    assert values_of(column_of([1.5, code], missing=f"kind:{code}")) == [1.5, code]
    refused("hours\n1\n", "'huors'", missing="huors:9")


@pytest.mark.parametrize(
    "values", [[0] * 50 + [*range(500, 520)], [1, 2, 3, 10] * 9, [*range(50), 9999], [12, 36] * 9]
)
def test_ordinary_far_numbers_are_not_named(values):
    assert column_of(values).warnings == []


def test_a_workbooks_durations_can_be_asked_for_as_times_or_as_seconds():
    lines = [("took", "count"), *((datetime.timedelta(minutes=50 + i), i % 7) for i in range(20))]
    schema = fit(workbook(Sheet=lines))
    asked = [{"took": took, "count": 1} for took in ("1:03:00", 3780, "3780")]
    assert schema.encode(asked).x.tolist() == [[3780, 1]] * 3
    assert not schema.inputs[1].spelling.time
