"""What the stored counts say about drift, for the API and for Prometheus."""

from collections.abc import Iterator
from datetime import date
from functools import partial

import numpy as np
import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily, Metric

from ensemble_core.arrays import Floats
from ensemble_core.drift.description import describe, mean_prediction
from ensemble_core.drift.shift import find_drift
from ensemble_core.errors import FoldstackError, Notice
from ensemble_core.model.model import Model, load
from foldstack.models.cache import LoadedModel
from foldstack.monitor import live_score
from foldstack.monitor.schemas import DayReport, MonitorReport, Window
from foldstack.monitor.watched import Watched, watched
from foldstack.monitor.writer import unpack_counts
from foldstack.services import Services
from foldstack.store.monitor_records import DayCountsRecord
from foldstack.store.records import ModelRecord

MOST_GAUGED_COLUMNS = 100

_ROUGH = Notice(
    "few_training_rows",
    "This model was stored without its training distributions, so its columns are compared with "
    "a few typical rows, and only a gross shift is flagged; retrain it for the whole monitor.",
)


def report(services: Services, loaded: LoadedModel, window: Window) -> MonitorReport:
    model, (first, last) = loaded.model, window.first_and_last()
    known = watched(loaded.id, lambda: model)
    by_day = _counts(services, loaded.id, known, first, last)
    total = sum(by_day.values(), np.zeros(known.distributions.size))
    columns, predictions = describe(
        known.distributions, total, model.schema.inputs, model.target.classes
    )
    return MonitorReport(
        model=loaded.id,
        since=first,
        until=last,
        rows=known.distributions.rows_of(total),
        columns=columns,
        predictions=predictions,
        days=[_day_report(known, day, counts) for day, counts in by_day.items()],
        outcomes=live_score.promised(services, loaded, first, last),
        warnings=[_ROUGH] if model.distributions is None else [],
    )


def _counts(
    services: Services, model_id: str, known: Watched, first: date, last: date
) -> dict[date, Floats]:
    query = sa.select(DayCountsRecord).where(
        DayCountsRecord.model_id == model_id, DayCountsRecord.day.between(first, last)
    )
    with services.database.read() as session:
        records = session.scalars(query.order_by(DayCountsRecord.day))
        by_day = {record.day: unpack_counts(record) for record in records}
    return {day: each for day, each in by_day.items() if len(each) == known.distributions.size}


def _day_report(known: Watched, day: date, counts: Floats) -> DayReport:
    *flags, predictions_drifted = find_drift(known.distributions, counts)[1].tolist()
    return DayReport(
        day=day,
        rows=known.distributions.rows_of(counts),
        drifted=[column for column, flag in zip(known.columns, flags, strict=True) if flag],
        predictions_drifted=predictions_drifted,
        mean_prediction=mean_prediction(known.distributions, counts),
    )


def drift_gauges(services: Services) -> list[Metric]:
    """Return gauges for each version that served rows in the default window, on any machine."""

    def gauge(name: str, meaning: str, *more: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"foldstack_{name}", meaning, labels=["model", "version", *more])

    rows = gauge("monitored_rows", "Rows served in the monitor's default window.")
    columns = gauge("drifted_columns", "How many columns have drifted.")
    predictions = gauge("predictions_drifted", "1 if the predictions have drifted.")
    flags = gauge("column_drifted", "1 if the column has drifted.", "column")
    shifts = gauge("column_shift", "The column's population stability index.", "column")
    for record, known, total in _served(services):
        labels = [record.name, str(record.version)]
        shift, drifted = find_drift(known.distributions, total)
        rows.add_metric(labels, known.distributions.rows_of(total))
        columns.add_metric(labels, drifted[:-1].sum())
        predictions.add_metric(labels, drifted[-1])
        for at in np.lexsort((-shift[:-1], ~drifted[:-1]))[:MOST_GAUGED_COLUMNS].tolist():
            flags.add_metric([*labels, known.columns[at]], drifted[at])
            shifts.add_metric([*labels, known.columns[at]], shift[at])
    return [rows, columns, predictions, flags, shifts]


def _served(services: Services) -> Iterator[tuple[ModelRecord, Watched, Floats]]:
    first, last = Window().first_and_last()
    served = sa.select(DayCountsRecord.model_id).where(DayCountsRecord.day >= first)
    with services.database.read() as session:
        records = session.scalars(sa.select(ModelRecord).where(ModelRecord.id.in_(served))).all()
    for record in records:
        try:
            known = watched(record.id, partial(_open, services, record))
        except (FoldstackError, OSError):  # One damaged model must not fail the scrape.
            continue
        by_day = _counts(services, record.id, known, first, last)
        yield record, known, sum(by_day.values(), np.zeros(known.distributions.size))


def _open(services: Services, record: ModelRecord) -> Model:
    return load(services.storage.local(record.model_key))
