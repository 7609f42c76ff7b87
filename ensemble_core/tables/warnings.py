"""Warnings about how a column was read."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import polars as pl

from ensemble_core.errors import Notice
from ensemble_core.phrases import counted, quote, quote_some
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.values import dates
from ensemble_core.tables.values.text import Spelling, Unreadable

_NOUNS = {"datetime": "date", "boolean": "boolean"}
_DATE_NAME = re.compile(r"(?i)(?<![a-z])(date|day|datum|fecha)(?![a-z])|(?-i:Date)\b")


def unreadable(name: str, type_: str, invalid: Counter[str]) -> Notice:
    message = (
        f"Column {quote(name)} has {counted(invalid.total(), 'value')} that cannot be read as a "
        f"{_NOUNS.get(type_, 'finite number')}, taken as missing: {quote_some(invalid)}."
    )
    return Notice("unreadable_values", message, name)


def unseen(name: str, values: Collection[str]) -> Notice:
    message = (
        f"Column {quote(name)} has {counted(len(values), 'value')} not seen in training, "
        f"scored as unknown: {quote_some(values)}."
    )
    return Notice("unseen_category", message, name)


def mixed(name: str, type_: str, invalid: Counter[str]) -> Notice:
    message = (
        f"Column {quote(name)} was read as text, because it has {counted(invalid.total(), 'value')}"
        f" of another kind ({quote_some(invalid)}); to take those as missing, make it a {type_} "
        "with `types`."
    )
    return Notice("mixed_values", message, name, [{"types": {name: type_}}])


def long_digits(name: str) -> Notice:
    message = (
        f"Column {quote(name)} was read as codes, because its whole numbers are too long to "
        "calculate with exactly; if they are amounts, make it a number with `types`."
    )
    return Notice("long_numbers", message, name, [{"types": {name: "number"}}])


def mixed_units(name: str, forms: list[str]) -> Notice:
    message = (
        f"Column {quote(name)} mixes {' and '.join(forms[:4])}, which its values do not put on "
        "one scale, so some were not read as numbers; write them all in one way."
    )
    return Notice("mixed_units", message, name)


def serial_dates(name: str, series: pl.Series, cells: Cells) -> list[Notice]:
    if name in cells.types or not _DATE_NAME.search(name):
        return []
    if (
        series.null_count() == len(series)
        or not series.cast(pl.Float64).is_between(*dates.SERIAL_DAYS).all()
    ):
        return []
    message = (
        f"Column {quote(name)} was read as numbers, but they look like a spreadsheet's "
        "serial dates; if they are, make it a datetime with `types`."
    )
    return [Notice("serial_dates", message, name, [{"types": {name: "datetime"}}])]


def short_years(name: str, short: list[str], spelling: Spelling) -> list[Notice]:
    for text in short:
        try:
            day = np.datetime64(dates.read_timestamp(text, spelling) // dates.DAY, "D")
        except Unreadable:
            continue
        message = (
            f"Column {quote(name)} has years of two digits: {quote(text)} was read as {day}; "
            "if that is wrong, write the years in full."
        )
        return [Notice("short_years", message, name)]
    return []


def same_number(name: str, one: str, other: str) -> Notice:
    message = (
        f"{quote(one)} and {quote(other)} in column {quote(name)} were read as one number; if they "
        "are codes, list the column in `categorical`, or make it a category with `types`."
    )
    return Notice("same_number", message, name, [{"types": {name: "category"}}])


def totals_within(name: str, series: pl.Series, distinct: pl.Series) -> list[Notice]:
    """Warn of totals inside the table. They sum no rows, so they may be data."""
    pattern = r"(?i)^(sub-?total\b.*|(grand )?totals?:?)$"
    if len(distinct) < 200:
        labels = list(filter(re.compile(pattern).match, distinct.to_list()))
    else:
        labels = distinct.filter(distinct.str.contains(pattern)).to_list()
    if not labels:
        return []
    message = (
        f"Column {quote(name)} has rows marked {quote_some(sorted(labels))}, which were "
        "kept; if they sum other rows, remove them."
    )
    return [Notice("totals_kept", message, name)]
