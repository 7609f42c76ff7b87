"""Recording a file that is scored a batch at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import polars as pl

from ensemble_core.errors import InputError
from ensemble_core.model.answer import Answer, Options
from ensemble_core.model.model import Model
from ensemble_core.tables import Cells
from ensemble_core.tables.names import match_names
from foldstack.monitor.ids import read_ids, repeated_id
from foldstack.monitor.recorder import OffloadRecorder


def answer_and_record(
    model: Model,
    batches: Iterable[Cells],
    options: Options,
    id_column: str | None,
    recorder: OffloadRecorder,
) -> Iterator[tuple[pl.DataFrame, Answer]]:
    seen: list[pl.Series] = []
    for cells in batches:
        encoded = model.schema.encode_cells(cells)
        answer = model.answer(encoded, options)
        recorder.count(encoded.x, answer)
        if id_column is not None and cells.rows:
            given = _column(model, cells, id_column)
            ids = read_ids(given, 1 + sum(map(len, seen)))
            seen.append(pl.Series(ids))
            is_plain = given.dtype.is_integer() or given.dtype == pl.String
            answer.ids = given.to_list() if is_plain else ids
            recorder.keep(ids, encoded.x, partial(_sent, model, cells), options.coverage, answer)
        yield cells.frame, answer
    if seen and len(repeated := (every := pl.concat(seen)).filter(every.is_duplicated())):
        raise repeated_id(repeated[0])


def _column(model: Model, cells: Cells, name: str) -> pl.Series:
    names = cells.frame.columns if cells.named else list(model.schema.layout(cells.frame.width))
    return cells.frame.to_series(names.index(match_names([name], names)[name])).alias("")


def _sent(model: Model, cells: Cells, name: str) -> list[Any] | None:
    try:
        return _column(model, cells, name).to_list()
    except InputError:
        return None
