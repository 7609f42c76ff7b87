"""Scoring a file in bounded memory. This runs in a scorer."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

import orjson
import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.model.answer import Answer, Options
from ensemble_core.tables import read_batches, read_cells
from foldstack.http.safe_csv import CSV, write_csv
from foldstack.models.cache import Served
from foldstack.offload.context import Desk, Written
from foldstack.predictions.native import RowsQuestion
from foldstack.predictions.request import JSON
from foldstack.predictions.schemas import FileQuery
from foldstack.predictions.writers import PARQUET, JsonLists, as_columns, write_parquet
from foldstack.settings import MB
from foldstack.store.storage import Storage

BATCH_ROWS = 50_000
BATCH_VALUES = 5_000_000
WARNINGS_HEADER_BYTES = 3000  # proxies commonly allow 4 KB for all of a reply's headers

Batches = Iterable[tuple[pl.DataFrame, Answer]]


def score_file(desk: Desk, target: Path, source: Path, query: FileQuery, form: str) -> Written:
    _refuse_options_within(source)
    served = desk.models.fetch(query.model)
    model = served.model
    values = served.values_a_row + query.members * len(model.ensemble.names)
    rows = max(1, min(BATCH_ROWS, BATCH_VALUES // values))
    batches = (
        (cells.frame, model.answer(model.schema.encode_cells(cells), query))
        for cells in read_batches(source, query, rows)
        if cells.rows or cells.warnings
    )
    return _Scoring(served, desk.services.storage).write(batches, target, form, source)


def score_rows(desk: Desk, target: Path, source: Path, form: str) -> Written:
    """JSON rows, for a client that wants a table back."""
    question = RowsQuestion(source.read_bytes())
    served = desk.models.fetch(question.reference)
    answer = question.answer(served, desk.services.settings.max_request_rows, threads=None)
    frame = read_cells(question.rows(served.model.schema)).frame
    return _Scoring(served, desk.services.storage).write([(frame, answer)], target, form, None)


def _refuse_options_within(source: Path) -> None:
    """`{"rows": […]}` is a file too, whose other fields the reader would pass over in silence."""
    with source.open("rb") as file:
        start = file.read(MB)
    try:
        body = orjson.loads(start)
    except orjson.JSONDecodeError:
        return
    is_request = isinstance(body, dict) and isinstance(body.get("rows"), list)
    if is_request and (options := body.keys() & Options.model_fields.keys()):
        raise InputError(f"With ?model=, '{min(options)}' belongs in the query, not in the body.")


def _parquet_columns(path: Path) -> list[str]:
    """None at all if it is another kind of file."""
    try:
        return pl.scan_parquet(path, glob=False).collect_schema().names()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return []


class _Scoring:
    def __init__(self, served: Served, storage: Storage) -> None:
        self._served, self._storage = served, storage
        self._rows = 0
        self._warnings: dict[tuple[str, str | None], Notice] = {}

    def write(self, batches: Batches, target: Path, form: str, source: Path | None) -> Written:
        batches, served = self._noted(batches), self._served
        if form == JSON:
            self._write_json(batches, target)
        else:
            beside = _parquet_columns(source) if source and form == PARQUET else []
            frames = self._tables(batches, beside)
            if form == CSV:
                write_csv(frames, target, self._storage)
            else:
                write_parquet(frames, target, self._storage, source if beside else None)
        warnings = _as_header(list(self._warnings.values()))
        headers = {"Foldstack-Model": served.id, "Foldstack-Warnings": warnings}
        return Written(served.name, served.version, self._rows, form, headers)

    def _noted(self, batches: Batches) -> Batches:
        for frame, answer in batches:
            for notice in answer.warnings:
                self._warn(notice)
            self._rows += frame.height
            if frame.height:
                yield frame, answer

    def _warn(self, notice: Notice) -> None:
        """Once for each kind and column. Its counts are those of the first batch that had it."""
        more = " Later rows have more."
        first = self._warnings.setdefault((notice.code, notice.column), notice)
        if first is not notice and notice.column and not first.message.endswith(more):
            self._warnings[notice.code, notice.column] = replace(
                first, message=first.message + more
            )

    def _write_json(self, batches: Batches, target: Path) -> None:
        with self._storage.scratch() as path, path.open("w+b") as spool, target.open("wb") as file:
            lists = JsonLists(spool)
            for _, answer in batches:
                lists.add(answer)
            others = {"model": self._served.id, "warnings": list(self._warnings.values())}
            classes = self._served.model.target.classes
            lists.write(file, others | ({"classes": classes} if classes else {}))

    def _tables(self, batches: Batches, beside: list[str]) -> Iterator[pl.DataFrame]:
        """With the input's own columns, unless those named in `beside` will take their place."""
        suffix = None
        for frame, answer in batches:
            columns = as_columns(answer)
            if suffix is None:
                suffix = self._free_suffix(columns, set(beside or frame.columns))
            added = [series.alias(name + suffix) for name, series in columns.items()]
            yield pl.DataFrame(added) if beside else frame.hstack(added)

    def _free_suffix(self, names: Iterable[str], taken: set[str]) -> str:
        """The file's own columns keep their names, so on a clash it is the new ones that yield."""
        clash = next((name for name in names if name in taken), None)
        if clash is None:
            return ""
        suffixes = (f"_{number}" for number in count(2))
        suffix = next(s for s in suffixes if taken.isdisjoint(name + s for name in names))
        message = f"The file has a column '{clash}', so the added columns end in '{suffix}'."
        self._warn(Notice("renamed_outputs", message, clash))
        return suffix


def _as_header(notices: list[Notice]) -> str:
    """A JSON list in printable ASCII, of as many as fit."""
    texts: list[str] = []
    room = WARNINGS_HEADER_BYTES
    for shown, notice in enumerate(notices):
        text = json.dumps(asdict(notice))
        room -= len(text) + 1
        if room < 0:
            message = f"{len(notices) - shown} more did not fit; a JSON reply lists them all."
            texts.append(json.dumps(asdict(Notice("more_warnings", message))))
            break
        texts.append(text)
    return f"[{','.join(texts)}]"
