"""Writing a file's predictions a batch at a time, as JSON, CSV or Parquet."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from ensemble_core.model.answer import Answer
from foldstack.predictions.request import json_fields, to_json
from foldstack.store.storage import Storage

PARQUET = "application/vnd.apache.parquet"

_BY_ROW = (
    "ids",
    "predictions",
    "probabilities",
    "intervals",
    "sets",
    "explanations",
    "reasons",
    "explained_classes",
)


def as_columns(answer: Answer) -> dict[str, pl.Series]:
    columns = {"prediction": _labels(answer.predictions)}
    if answer.classes is not None and answer.probabilities is not None:
        for label, probabilities in zip(answer.classes, answer.probabilities.T, strict=True):
            columns[f"probability_{label}"] = pl.Series(probabilities)
    if answer.intervals is not None:
        columns["interval_low"], columns["interval_high"] = map(pl.Series, answer.intervals.T)
    if answer.sets is not None:
        texts = {labels: to_json(labels).decode() for labels in set(answer.sets)}
        columns["set"] = pl.Series(list(map(texts.__getitem__, answer.sets)))
    for member, predictions in (answer.members or {}).items():
        columns[f"member_{member}"] = _labels(predictions)
    if explanations := answer.explanations:
        columns["base"] = pl.Series([each.base for each in explanations])
        for column in explanations[0].contributions:
            shares = [each.contributions[column] for each in explanations]
            columns[f"contribution_{column}"] = pl.Series(shares)
    for rank, reasons in enumerate(zip(*answer.reasons or (), strict=True), 1):
        columns[f"reason_{rank}_column"] = pl.Series([each.column for each in reasons])
        columns[f"reason_{rank}_contribution"] = pl.Series([each.contribution for each in reasons])
    if answer.explained_classes:
        columns["explained_class"] = _labels(answer.explained_classes)
    return columns


def _labels(values: list[Any]) -> pl.Series:
    return pl.Series(values, strict=False)


def write_parquet(
    frames: Iterable[pl.DataFrame], target: Path, storage: Storage, beside: Path | None
) -> None:
    """`beside` is a Parquet file whose columns come first, with the types that they have there."""
    with ExitStack() as scratch:
        paths, names = [], []
        for frame in frames:
            paths.append(scratch.enter_context(storage.scratch()))
            frame.write_parquet(paths[-1], compression="snappy")
            names = frame.columns
        if len(paths) == 1 and not beside:
            paths[0].replace(target)
            return
        # Batches may differ in type. Polars casts them by name and reads some names as patterns,
        # so the columns are numbered meanwhile.
        numbers = {name: str(position) for position, name in enumerate(names)}
        parts = [pl.scan_parquet(path, glob=False).rename(numbers) for path in paths]
        whole = pl.concat(parts, how="vertical_relaxed")
        whole = whole.rename({number: name for name, number in numbers.items()})
        if beside:
            whole = pl.concat([pl.scan_parquet(beside, glob=False), whole], how="horizontal")
        whole.sink_parquet(target, compression="snappy")


class JsonLists:
    """It collects the lists of a JSON response in a file, since each batch extends all of them."""

    def __init__(self, spool: BinaryIO) -> None:
        self._spool = spool
        self._fields: dict[str, list[range]] = defaultdict(list)
        self._members: dict[str, list[range]] = defaultdict(list)

    def add(self, answer: Answer) -> None:
        for name, values in json_fields(answer).items():
            if name in _BY_ROW:
                self._fields[name].append(self._keep(values))
        for name, predictions in (answer.members or {}).items():
            self._members[name].append(self._keep(predictions))

    def _keep(self, values: Sequence[Any]) -> range:
        start = self._spool.tell()
        return range(start, start + self._spool.write(to_json(values)[1:-1]))

    def write(self, file: BinaryIO, others: dict[str, Any]) -> None:
        self._spool.flush()
        file.write(to_json(others)[:-1] + b",")
        self._write_lists(file, self._fields)
        if self._members:
            file.write(b',"members":{')
            self._write_lists(file, self._members)
            file.write(b"}")
        file.write(b"}")

    def _write_lists(self, file: BinaryIO, lists: dict[str, list[range]]) -> None:
        for position, (name, pieces) in enumerate(lists.items()):
            file.write(b"," * bool(position) + to_json(name) + b":[")
            for number, piece in enumerate(pieces):
                file.write(b"," * bool(number))
                file.write(os.pread(self._spool.fileno(), len(piece), piece.start))
            file.write(b"]")
