"""Scoring a trained model on labelled rows, as a whole and by segment."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.errors import InputError, Notice
from ensemble_core.features.matrix import EncodedRows
from ensemble_core.features.schema import Schema
from ensemble_core.features.target import Target
from ensemble_core.phrases import quote, quote_some
from ensemble_core.report import TableStructure
from ensemble_core.scoring.evaluation import defined, evaluate
from ensemble_core.scoring.metrics import Outcomes
from ensemble_core.scoring.results import Segment, SegmentedEvaluation
from ensemble_core.scoring.scorer import Decision, Scorer
from ensemble_core.tables import Cells, ColumnType, Table, read_table
from ensemble_core.tables.names import match_names
from ensemble_core.tables.settling import settled
from ensemble_core.tables.table import as_json
from ensemble_core.validation.columns import read_groups, read_weights
from ensemble_core.validation.duplicates import fingerprints, labelled

MOST_SEGMENTS = 10_000
# Some new rows equal training rows by chance, and a share this small hardly moves a score.
CHANCE_MATCHES = 0.005


@dataclass(frozen=True)
class LabelledRows:
    x: Floats
    y: Floats
    weight: Floats
    groups: Indices
    known: Mask  # Only these rows can be scored.
    notices: list[Notice]


@dataclass(frozen=True)
class Evaluator:
    """It holds the parts of a model that an evaluation needs."""

    schema: Schema
    target: Target
    scorer: Scorer
    decision: Decision
    outputs: Callable[[Floats], Floats]
    warnings_of: Callable[[EncodedRows], list[Notice]]
    trained_on: NDArray[np.uint64]
    spec_json: str
    structure: TableStructure
    exposure: int | None

    def read(self, cells: Cells) -> LabelledRows:
        cells = settled(cells, self.target.beside(self.schema.known))
        encoded, y = self.schema.encode_cells(cells), self.target.encode_cells(cells)
        name, notices = self.target.name, self.warnings_of(encoded)
        weight, groups = self._weights(cells), self._groups(cells, notices)
        if self.exposure is not None:  # A row without exposure has no weight.
            weight = weight * (encoded.x[:, self.exposure] != 0)
        known = (y >= 0 if self.target.classes else ~np.isnan(y)) & (weight > 0)
        if not known.any():
            raise InputError(f"No row has a value of '{name}' that the model knows.")
        if left_out := len(y) - np.count_nonzero(known):
            message = f"{left_out:,} rows have no weight or no known '{name}', and were left out."
            notices.append(Notice("rows_not_scored", message, name))
        self.scorer.definition.check(self.scorer.metric, name, y[known])
        return LabelledRows(encoded.x, y, weight, groups, known, notices)

    def evaluate(self, cells: Cells, by: str | None) -> SegmentedEvaluation:
        segments = None if by is None else self._typed(cells, [by])
        rows = self.read(cells)
        known, groups, notices = rows.known, rows.groups, rows.notices
        x, y, weight = rows.x[known], rows.y[known], rows.weight[known]
        seen = np.count_nonzero(np.isin(labelled(fingerprints(x), y), self.trained_on))
        if seen > CHANCE_MATCHES * len(y):
            message = (
                f"{seen:,} of these {len(y):,} rows match rows that the model trained on,"
                " which flatters the score."
            )
            notices.append(Notice("rows_seen_in_training", message))
        outcomes = self.outcomes(x, y)
        units = np.unique(groups[known], return_inverse=True)[1]
        scored = evaluate(self.scorer, outcomes, weight, units, self.target.classes)
        return SegmentedEvaluation(
            **dict(scored) | {"warnings": notices},
            segments=segments and self._segments(segments, known, y, outcomes.predicted, weight),
        )

    def outcomes(self, x: Floats, y: Floats) -> Outcomes:
        exposure = None if self.exposure is None else x[:, self.exposure]
        return replace(self._outcomes(y, self.outputs(x)), exposure=exposure)

    def _outcomes(self, y: Floats, outputs: Floats) -> Outcomes:
        labels = self.decision.labels(outputs) if self.target.classes else None
        return Outcomes(y, outputs, labels, self.decision.positive)

    def _segments(
        self, table: Table, known: Mask, y: Floats, outputs: Floats, weight: Floats
    ) -> list[Segment]:
        """Score the rows of each value in rising order, and then those without a value."""
        [column] = table.columns
        if column.distinct > MOST_SEGMENTS:
            raise InputError(
                f"Column {quote(column.name)} has {column.distinct:,} values, over the limit of"
                f" {MOST_SEGMENTS:,} segments; choose a column with fewer for 'by'."
            )
        codes = table.codes(column.name)[known]
        order = np.lexsort((codes, codes < 0))
        values, segments = column.values.filter(pl.Series(known)), []
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            by_weight = self.scorer.definition.prepare(self._outcomes(y[rows], outputs[rows]))
            value, score = as_json(values[int(rows[0])]), defined(by_weight(weight[rows]))
            segments.append(Segment(value=value, rows=len(rows), score=score))
        return segments

    def _weights(self, cells: Cells) -> Floats:
        if (name := json.loads(self.spec_json)["weight"]) is not None and self._has(cells, name):
            return read_weights(self._typed(cells, [name]), name)
        return np.ones(cells.rows)

    def _groups(self, cells: Cells, notices: list[Notice]) -> Indices:
        """Rows of one group or series err together, so they count once in the interval."""
        # A report from before tables had a structure leaves it to the spec.
        given = json.loads(self.spec_json)["validation"]["group"]
        names = self.structure.group or self.structure.series or given or []
        names = [names] if isinstance(names, str) else names
        if absent := [name for name in names if not self._has(cells, name)]:
            message = (
                f"The table lacks {quote_some(absent)}, so rows count as independent, and the"
                " score's interval may be too narrow."
            )
            notices.append(Notice("groups_unknown", message, absent[0]))
        if absent or not names:
            return np.arange(cells.rows)
        return read_groups(self._typed(cells, names), names)

    def _names(self, cells: Cells) -> Sequence[str]:
        return cells.frame.columns if cells.named else self.schema.layout(cells.frame.width)

    def _has(self, cells: Cells, name: str) -> bool:
        try:
            return bool(match_names([name], self._names(cells)))
        except InputError:
            return False

    def _typed(self, cells: Cells, wanted: Sequence[str]) -> Table:
        """Type these columns as an upload would, except that a category stays one."""
        columns = dict(zip(self._names(cells), cells.frame.get_columns(), strict=True))
        found = match_names(wanted, columns)
        frame = pl.DataFrame({name: columns[found[name]] for name in wanted})
        types: dict[str, ColumnType] = {
            each.name: each.type
            for each in self.schema.inputs
            if each.name in wanted and each.type == "category" and isinstance(each.example, str)
        }
        return read_table(replace(cells, frame=frame, types=types))
