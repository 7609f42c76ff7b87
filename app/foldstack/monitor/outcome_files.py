"""Reading outcomes from JSON or from a table, in the terms of a model's target."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.features.target import Target
from ensemble_core.phrases import counted, quote, quote_some
from ensemble_core.tables import Cells, read_cells
from ensemble_core.tables.formats.records import series_of
from ensemble_core.tables.names import match_names
from ensemble_core.tables.values.text import is_missing, to_text
from foldstack.http.bodies import BodyLimit, parse_json
from foldstack.http.validation import validated
from foldstack.monitor.ids import read_ids
from foldstack.monitor.schemas import OutcomesQuery, OutcomesRequest

_JSON_REQUEST = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*("outcomes"|\})')


def read_outcomes(
    source: Path, query: OutcomesQuery, target: Target, json_limit: BodyLimit
) -> tuple[dict[str, str], list[Notice]]:
    """Return each id's actual value as JSON text, and any warnings."""
    with source.open("rb") as file:
        is_request = bool(_JSON_REQUEST.match(file.read(4096)))
    if is_request:
        json_limit.check(source.stat().st_size)
        given = validated(OutcomesRequest, parse_json(source.read_bytes())).outcomes
        ids, actual = [each.id for each in given], series_of([each.actual for each in given])
        cells = Cells(pl.DataFrame())
    else:
        cells = read_cells(source, query)
        id_name, actual_name = _column_names(cells, query, target)
        ids, actual = cells.columns[id_name].to_list(), cells.columns[actual_name]
    y = target.encode_cells(replace(cells, frame=actual.alias(target.name).to_frame(), named=True))
    is_known = y >= 0 if target.classes else np.isfinite(y)
    blank = np.flatnonzero(~is_known).tolist()
    for row in blank:
        if is_request or not is_missing(to_text(actual[row])):
            raise _unreadable(actual[row], row + 1, target)
    outcomes: dict[str, str] = {}
    for text, value, known in zip(read_ids(ids), y.tolist(), is_known.tolist(), strict=True):
        if known:
            written = orjson.dumps(target.classes[int(value)] if target.classes else value).decode()
            if outcomes.setdefault(text, written) != written:
                raise InputError(f"The id {quote(text)} has two different outcomes; send one.")
    message = f"Left out: {counted(len(blank), 'row')} with no actual value yet."
    return outcomes, [*cells.warnings, *([Notice("no_actual", message)] if blank else [])]


def _column_names(cells: Cells, query: OutcomesQuery, target: Target) -> tuple[str, str]:
    def find(option: str, *wanted: str) -> str:
        for name in wanted:
            try:
                return match_names([name], cells.columns)[name]
            except InputError:
                continue
        raise InputError(
            f"The table has no column {' or '.join(map(quote, wanted))}, only "
            f"{quote_some(list(cells.columns))}; name the right one in '{option}'."
        )

    actual = [query.actual_column] if query.actual_column else ["actual", target.name]
    return find("id_column", query.id_column), find("actual_column", *actual)


def _unreadable(value: object, row: int, target: Target) -> InputError:
    expected = f"one of {quote_some(target.classes)}" if target.classes else "a finite number"
    return InputError(
        f"{quote(to_text(value))} in row {row} cannot be the 'actual' value of "
        f"{quote(target.name)}; give {expected}."
    )
