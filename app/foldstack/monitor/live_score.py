"""A version's score and coverage on the outcomes of the rows that it served."""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from ensemble_core.errors import InputError, Notice
from ensemble_core.model.answer import Options
from ensemble_core.model.model import Model
from ensemble_core.tables import Cells
from ensemble_core.tables.formats.records import RECORDS_AT_ONCE, RecordCollector
from foldstack.models.cache import LoadedModel, load_offloaded
from foldstack.monitor.outcomes import joined
from foldstack.monitor.schemas import LiveScore
from foldstack.services import Services
from foldstack.store.monitor_records import KeptRowRecord, OutcomeRecord

DEFAULT_COVERAGE = 0.9
MOST_ROWS, MOST_VALUES = 100_000, 20_000_000


def promised(services: Services, loaded: LoadedModel, first: date, last: date) -> LiveScore:
    """Return what the report promised, and the number of outcomes, but no live figures."""
    report = loaded.model.report
    with services.database.read() as session:
        rows = session.scalar(_in_window(services, loaded, first, last, sa.func.count()))
    return LiveScore(
        rows=rows or 0,
        metric=report.metric,
        higher_is_better=report.higher_is_better,
        promised_score=report.score,
        promised_score_interval=report.score_interval,
        promised_coverage=DEFAULT_COVERAGE,
    )


def measure(services: Services, model_id: str, first: date, last: date) -> dict[str, Any]:
    """Return the live fields. A model never changes, so predicting again gives what it served."""
    loaded = load_offloaded(services, model_id)
    cells, coverage = _read(services, loaded, first, last)
    if not cells.rows:
        return {}
    try:
        scored = loaded.model.evaluate(cells)
    except InputError as error:
        return {"warnings": [Notice("not_scored", str(error))]}
    return {
        "rows_scored": scored.rows_scored,
        "score": scored.score,
        "score_interval": scored.score_interval,
        "coverage": _share_covered(loaded.model, cells, coverage),
        "promised_coverage": coverage,
        "warnings": scored.warnings,
    }


def _in_window(
    services: Services, loaded: LoadedModel, first: date, last: date, *columns: Any
) -> Any:
    start, end = (datetime.combine(day, time(), UTC) for day in (first, last + timedelta(days=1)))
    return joined(services, loaded.name, *columns).where(
        KeptRowRecord.version == loaded.version,
        OutcomeRecord.received_at >= start,
        OutcomeRecord.received_at < end,
    )


def _read(services: Services, loaded: LoadedModel, first: date, last: date) -> tuple[Cells, float]:
    """Return the latest labelled rows, and the coverage that most of their requests asked for."""
    model, collector = loaded.model, RecordCollector()
    columns = (KeptRowRecord.content, OutcomeRecord.actual, KeptRowRecord.coverage)
    query = _in_window(services, loaded, first, last, *columns)
    most = min(MOST_ROWS, MOST_VALUES // loaded.values_per_row)
    query = query.order_by(OutcomeRecord.received_at.desc(), OutcomeRecord.id).limit(most)
    asked: Counter[float] = Counter()
    with services.database.read() as session:
        for part in session.execute(
            query.execution_options(yield_per=RECORDS_AT_ONCE)
        ).partitions():
            target = model.target.name
            collector.add([orjson.loads(row) | {target: orjson.loads(y)} for row, y, _ in part])
            asked.update(coverage for _, _, coverage in part if coverage)
    cells = collector.cells()
    # A weight that only some requests sent cannot be used.
    needed = {model.target.name, *(each.name for each in model.schema.inputs)}
    for series in cells.frame.get_columns():
        if series.name not in needed and series.null_count():
            cells.frame.drop_in_place(series.name)
    return cells, max(asked, key=asked.__getitem__, default=DEFAULT_COVERAGE)


def _share_covered(model: Model, cells: Cells, coverage: float) -> float | None:
    y, classes = model.target.encode_cells(cells), model.target.classes
    try:
        answer = model.answer(model.schema.encode_cells(cells), Options(coverage=coverage))
    except InputError:  # The model has too few held-out rows to promise it.
        return None
    if classes and answer.sets is not None:
        pairs = zip(y.tolist(), answer.sets, strict=True)
        held = np.array([classes[int(code)] in each for code, each in pairs if code >= 0])
    else:
        low, high = np.array(answer.intervals, np.float64).T
        held = ((low <= y) & (y <= high))[~np.isnan(low + y)]
    return float(held.mean()) if len(held) else None
