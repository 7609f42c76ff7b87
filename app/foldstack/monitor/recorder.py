"""Counting served rows, and keeping those with ids, at almost no cost to a request."""

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson

from ensemble_core.arrays import Floats
from ensemble_core.errors import Notice
from ensemble_core.model.answer import Answer
from ensemble_core.model.served_rows import Sent, plain_rows
from ensemble_core.tables.formats.records import flatten
from ensemble_core.tables.values.text import clean
from ensemble_core.threads import blocks
from foldstack.models.cache import LoadedModel
from foldstack.monitor.spool import DayCounts, RowBatch, Spool, SpoolSegment
from foldstack.monitor.watched import watched
from foldstack.store.monitor_records import TRANSACTION_ROWS
from foldstack.store.records import now

log = logging.getLogger(__name__)

DRAIN_SECONDS = 0.5
BATCH_VALUES = 100_000

# These are the rows of a request that has ids: the ids, the rows and the coverage asked for.
Identified = tuple[Sequence[str], Sequence[Mapping[str, Any]], float | None]
_Served = tuple[LoadedModel, Floats, Answer, Identified | None]


@dataclass(frozen=True)
class Tally:
    """What an offload process reports to its API process's recorder."""

    model_id: str
    counts: Floats


class Recorder:
    """An API process's record of what it has served since the last drain."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._draining = spool, threading.Lock()
        self._served: deque[_Served] = deque()
        self._tallies: deque[Tally] = deque()
        self._counts: dict[tuple[str, date], Floats] = {}
        self._is_dropping = False
        # Requests only append, which is safe from any thread.
        self.add, self.add_tally = self._served.append, self._tallies.append

    def drain(self) -> None:
        """Move the record to the spool. Without room there, counts wait and rows are dropped."""
        with self._draining:
            by_model: dict[str, list[_Served]] = defaultdict(list)
            for _ in range(len(self._served)):
                served = self._served.popleft()
                by_model[served[0].id].append(served)
            batches: list[RowBatch] = []
            for model_id, requests in by_model.items():
                try:
                    self.add_tally(_tally(requests))
                    batches += _batches(requests)
                except Exception:  # One model's fault must not cost the others their records.
                    log.exception("The rows that model %s served were not recorded", model_id)
            for _ in range(len(self._tallies)):
                tally = self._tallies.popleft()
                key = (tally.model_id, now().date())
                self._counts[key] = self._counts.get(key, 0) + tally.counts
            if self._counts:
                self._save(batches)

    def _save(self, batches: list[RowBatch]) -> None:
        counts = [DayCounts(*key, each.tolist()) for key, each in self._counts.items()]
        with suppress(OSError):
            if self._spool.has_room():
                self._spool.publish(self._spool.draft(SpoolSegment(counts, batches)))
                self._counts, self._is_dropping = {}, False
                return
        if batches and not self._is_dropping:
            log.error("The spool or its disk is full, so rows with ids are not being kept")
            self._is_dropping = True


class OffloadRecorder:
    """The record of one large request. Its rows are kept only if the block ends without error."""

    def __init__(self, spool: Spool, loaded: LoadedModel) -> None:
        self._spool, self._loaded = spool, loaded
        self._distributions = watched(loaded.id, lambda: loaded.model).distributions
        self._drafts: list[Path] = []
        self.tally = Tally(loaded.id, np.zeros(self._distributions.size))
        self._has_room = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        for draft in self._drafts:
            with suppress(OSError):
                if error is None and self._has_room:
                    self._spool.publish(draft)
                else:
                    draft.unlink()

    def count(self, x: Floats, answer: Answer) -> None:
        self.tally.counts[:] += self._distributions.count(x, _outputs([answer]))

    def keep(
        self, ids: Sequence[str], x: Floats, sent: Sent, coverage: float | None, answer: Answer
    ) -> None:
        try:
            self._has_room = self._has_room and self._spool.has_room()
            if self._has_room:
                for batch in _row_batches(self._loaded, ids, x, sent, coverage, now()):
                    self._drafts.append(self._spool.draft(SpoolSegment(batches=[batch])))
        except OSError:
            self._has_room = False
        if not self._has_room:
            message = "The server has no room for these rows, so their outcomes cannot be joined."
            answer.warnings.append(Notice("rows_not_kept", message))


def sent_in(rows: Sequence[Mapping[str, Any]], loaded: LoadedModel) -> Sent:
    inputs = {each.name for each in loaded.model.schema.inputs}

    def sent(name: str) -> list[Any] | None:
        if name in inputs:  # A request may nest or pad these keys.
            return [row[name] if name in row else flatten(row).get(clean(name)) for row in rows]
        return [row.get(name) for row in rows] if any(name in row for row in rows) else None

    return sent


def _outputs(answers: Sequence[Answer]) -> Floats:
    if answers[0].probabilities is not None:
        return np.concatenate([answer.probabilities for answer in answers])
    values = chain.from_iterable(answer.predictions for answer in answers)
    return np.array(list(values), np.float64)[:, None]


def _tally(requests: Sequence[_Served]) -> Tally:
    loaded = requests[0][0]
    x, outputs = np.concatenate([each[1] for each in requests]), _outputs([r[2] for r in requests])
    distributions = watched(loaded.id, lambda: loaded.model).distributions
    return Tally(loaded.id, distributions.count(x, outputs))


def _batches(requests: Sequence[_Served]) -> Iterator[RowBatch]:
    by_coverage: dict[float | None, tuple[list[str], list[Any], list[Floats]]] = {}
    for _, x, _, identified in requests:
        if identified:
            ids, rows, features = by_coverage.setdefault(identified[2], ([], [], []))
            ids += identified[0]
            rows += identified[1]
            features.append(x)
    loaded, served_at = requests[0][0], now()
    for coverage, (ids, rows, features) in by_coverage.items():
        x, sent = np.concatenate(features), sent_in(rows, loaded)
        yield from _row_batches(loaded, ids, x, sent, coverage, served_at)


def _row_batches(
    loaded: LoadedModel,
    ids: Sequence[str],
    x: Floats,
    sent: Sent,
    coverage: float | None,
    served_at: datetime,
) -> Iterator[RowBatch]:
    """Split the rows into batches that each take the database only a moment."""
    rows = plain_rows(loaded.model, x, sent)
    for part in blocks(len(ids), max(1, min(TRANSACTION_ROWS, BATCH_VALUES // len(rows[0])))):
        texts = (orjson.dumps(row).decode() for row in rows[part])
        by_id = orjson.dumps(dict(zip(ids[part], texts, strict=True))).decode()
        yield RowBatch(loaded.name, loaded.version, served_at, coverage, by_id)
