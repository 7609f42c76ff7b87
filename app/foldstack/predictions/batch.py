"""Scoring a file in bounded memory. This runs in an offload process."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import orjson
import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.model.answer import Answer, Options
from ensemble_core.tables import read_batches, read_cells
from ensemble_core.tables.formats.records import series_of
from foldstack.http.downloads import CSV, write_csv
from foldstack.models.cache import LoadedModel, load_offloaded
from foldstack.monitor.files import answer_and_record
from foldstack.monitor.recorder import OffloadRecorder, Tally
from foldstack.monitor.spool import Spool
from foldstack.predictions.budget import Budget
from foldstack.predictions.request import JSON, Row
from foldstack.predictions.schemas import FileQuery
from foldstack.predictions.writers import PARQUET, JsonLists, as_columns, write_parquet
from foldstack.services import Services
from foldstack.settings import MB
from foldstack.store.storage import Storage

BATCH_ROWS = 50_000
BATCH_VALUES = 5_000_000
CONTRIBUTION_VALUES = 20  # As a Python object and as text, one takes the room of this many values.
WARNINGS_HEADER_BYTES = 3000  # Proxies commonly allow 4 KB for all headers together.

Batches = Iterable[tuple[pl.DataFrame, Answer]]


@dataclass(frozen=True)
class Written:
    """This describes a response whose body an offload process has written to a file."""

    name: str
    version: int
    rows: int
    headers: dict[str, str]
    media_type: str | None = None  # None means that the headers hold it.
    tally: Tally | None = None


def score_file(
    services: Services, target: Path, source: Path, query: FileQuery, media_type: str
) -> Written:
    _refuse_options_within(source)
    loaded = load_offloaded(services, query.model)
    model, rows = loaded.model, _batch_rows(loaded, query)
    budget = Budget(services.settings, model, query, source.stat().st_size)
    every_batch = partial(read_batches, source, query, rows, model.schema.known)
    if query.members or query.explain or query.reasons:
        # Reading costs little beside these options, so a first pass can refuse before any work.
        for _ in budget.admitted(every_batch(), media_type == CSV):
            pass
    admitted = budget.admitted(every_batch(), media_type == CSV)
    read = (cells for cells in admitted if cells.rows or cells.warnings)
    writer = _ResponseWriter(loaded, services.storage)
    with OffloadRecorder(Spool(services.settings), loaded) as recorder:
        batches = answer_and_record(model, read, query, query.id_column, recorder)
        written = writer.write(batches, target, media_type, source)
    return replace(written, tally=recorder.tally)


def _batch_rows(loaded: LoadedModel, options: Options) -> int:
    values = loaded.values_per_row + options.members * len(loaded.model.ensemble.names)
    if options.explain or options.reasons:
        values += CONTRIBUTION_VALUES * len(loaded.model.schema.inputs)
    return max(1, min(BATCH_ROWS, BATCH_VALUES // values))


def write_table(
    storage: Storage,
    target: Path,
    loaded: LoadedModel,
    rows: Sequence[Row],
    answer: Answer,
    media_type: str,
) -> Written:
    """Write JSON rows and their predictions as CSV or Parquet."""
    frame = read_cells(rows).frame
    if answer.ids and "id" not in frame.columns:
        frame.insert_column(0, series_of(answer.ids).alias("id"))
    return _ResponseWriter(loaded, storage).write([(frame, answer)], target, media_type, None)


def _refuse_options_within(source: Path) -> None:
    """Refuse options beside `rows` in a JSON file, since the reader would silently ignore them."""
    with source.open("rb") as file:
        start = file.read(MB)
    try:
        body = orjson.loads(start)
    except orjson.JSONDecodeError:
        return
    is_request = isinstance(body, dict) and isinstance(body.get("rows"), list)
    if is_request and "ids" in body:
        raise InputError("With ?model=, 'ids' does not apply; name a column in 'id_column'.")
    if is_request and (options := body.keys() & Options.model_fields.keys()):
        raise InputError(f"With ?model=, '{min(options)}' belongs in the query, not in the body.")


def _parquet_columns(path: Path) -> list[str]:
    """Return the column names, or an empty list if the file is not Parquet."""
    try:
        return pl.scan_parquet(path, glob=False).collect_schema().names()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return []


class _ResponseWriter:
    def __init__(self, loaded: LoadedModel, storage: Storage) -> None:
        self._served, self._storage = loaded, storage
        self._rows = 0
        self._warnings: dict[tuple[str, str | None], Notice] = {}

    def write(
        self, batches: Batches, target: Path, media_type: str, source: Path | None
    ) -> Written:
        batches, loaded = self._counted(batches), self._served
        if media_type == JSON:
            self._write_json(batches, target)
        else:
            beside = _parquet_columns(source) if source and media_type == PARQUET else []
            frames = self._tables(batches, beside)
            if media_type == CSV:
                write_csv(frames, target, self._storage)
            else:
                write_parquet(frames, target, self._storage, source if beside else None)
        warnings = _as_header(list(self._warnings.values()))
        headers = {"Foldstack-Model": loaded.id, "Foldstack-Warnings": warnings}
        return Written(loaded.name, loaded.version, self._rows, headers, media_type)

    def _counted(self, batches: Batches) -> Batches:
        for frame, answer in batches:
            for notice in answer.warnings:
                self._warn(notice)
            self._rows += frame.height
            if frame.height:
                yield frame, answer

    def _warn(self, notice: Notice) -> None:
        """Keep one warning for each code and column, with the counts of its first batch."""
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
        """Yield the predictions after the input's columns, or alone if `beside` names those."""
        suffix = None
        for frame, answer in batches:
            columns = as_columns(answer)
            if suffix is None:
                suffix = self._free_suffix(columns, set(beside or frame.columns))
            added = [series.alias(name + suffix) for name, series in columns.items()]
            yield pl.DataFrame(added) if beside else frame.hstack(added)

    def _free_suffix(self, names: Iterable[str], taken: set[str]) -> str:
        """Find a suffix for the added columns, so that the file's columns keep their names."""
        clash = next((name for name in names if name in taken), None)
        if clash is None:
            return ""
        suffixes = (f"_{number}" for number in count(2))
        suffix = next(s for s in suffixes if taken.isdisjoint(name + s for name in names))
        message = f"The file has a column '{clash}', so the added columns end in '{suffix}'."
        self._warn(Notice("renamed_outputs", message, clash))
        return suffix


def _as_header(notices: list[Notice]) -> str:
    """Encode as many warnings as fit in a header, as a JSON list in printable ASCII."""
    texts: list[str] = []
    room = WARNINGS_HEADER_BYTES
    for shown, notice in enumerate(notices):
        text = json.dumps(asdict(notice))
        room -= len(text) + 1
        if room < 0:
            message = f"{len(notices) - shown} more did not fit; a JSON response lists them all."
            texts.append(json.dumps(asdict(Notice("more_warnings", message))))
            break
        texts.append(text)
    return f"[{','.join(texts)}]"
