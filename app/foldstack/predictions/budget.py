"""Bounds on one prediction's response and work, since a small body can ask for a lot of both."""

import time
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.features.matrix import EncodedRows
from ensemble_core.model.answer import Options
from ensemble_core.model.explain import TRIALS_A_ROW
from ensemble_core.model.model import Model
from ensemble_core.tables import Cells
from foldstack.settings import MB, Settings

NUMBER_BYTES = 20
REASON_BYTES = 50
GROWTH = 100  # A file's response may always be this many times the file's size.
TIMED_SECONDS = 0.05
MOST_TIMED_ROWS = 4096


def trials_a_row(model: Model) -> int:
    """Explaining a row takes at most about this many predictions."""
    return max(TRIALS_A_ROW, 4 * len(model.schema.inputs))


class Budget:
    """A file that is allowed a larger response is allowed proportionally more work."""

    def __init__(
        self, settings: Settings, model: Model, options: Options, file_bytes: int = 0
    ) -> None:
        self._model, self._options = model, options
        scale = max(1, GROWTH * file_bytes / (settings.max_response_mb * MB))
        self._most_bytes = scale * settings.max_response_mb * MB
        self._most_seconds = scale * settings.max_predict_seconds

    def admitted(self, batches: Iterable[Cells], is_copied: bool) -> Iterator[Cells]:
        """Check a file's running total. `is_copied` says that the response repeats its cells."""
        rows = copied_bytes = 0
        for cells in batches:
            rows += cells.rows
            copied_bytes += int(cells.frame.estimated_size()) if is_copied else 0
            self.check(rows, copied_bytes)
            yield cells

    def check(self, rows: int, copied_bytes: int = 0) -> None:
        """Refuse a request of this many rows if it would exceed either bound."""
        if copied_bytes + rows * self._row_bytes > self._most_bytes:
            raise InputError(
                f"The response would be over the limit of {self._most_bytes / MB:,.0f} MB; send "
                "fewer rows at a time, ask for less, or raise FOLDSTACK_MAX_RESPONSE_MB."
            )
        is_near = rows * self._guessed_row_seconds > self._most_seconds / 10
        if is_near and rows > (most := max(1, int(self._most_seconds / self._timed_row_seconds))):
            raise InputError(
                f"The request would take over the limit of {self._most_seconds:,.0f} s of "
                f"processor time; send at most about {most:,} rows at a time, or raise "
                "FOLDSTACK_MAX_PREDICT_SECONDS."
            )

    @cached_property
    def _row_bytes(self) -> int:
        model, options = self._model, self._options
        labels = [len(str(label)) + 3 for label in model.target.classes or ()]
        prediction = max(labels, default=NUMBER_BYTES)
        names = sorted((len(each.name) for each in model.schema.inputs), reverse=True)
        size = prediction + NUMBER_BYTES * len(labels)
        if options.coverage:
            size += sum(labels) or 2 * NUMBER_BYTES
        if options.members:
            size += prediction * len(model.ensemble.names)
        if options.explain:
            size += sum(NUMBER_BYTES + name for name in names)
        if options.reasons:
            size += sum(REASON_BYTES + name for name in names[: options.reasons])
        return size

    @cached_property
    def _guessed_row_seconds(self) -> float:
        """The guess only decides whether timing is worth its cost."""
        model, options = self._model, self._options
        trials = trials_a_row(model) if options.explain or options.reasons else 0
        return (1 + options.members + trials) * model.row_seconds

    @cached_property
    def _timed_row_seconds(self) -> float:
        """Time larger and larger batches, until the fixed cost is a small part of the whole."""
        # The first prediction warms the model up.
        rows, first = 1, min(self._time(1), self._time(1))
        while True:
            rows *= 4
            seconds = self._time(rows)
            if seconds > max(TIMED_SECONDS, 3 * first) or rows >= MOST_TIMED_ROWS:
                return max(seconds, 1e-6) / rows

    def _time(self, rows: int) -> float:
        typical = self._model.typical
        encoded = EncodedRows(typical[np.arange(rows) % len(typical)], [])
        began = time.thread_time()
        self._model.answer(encoded, self._options, 1)
        return time.thread_time() - began
