"""Joining outcomes to the kept rows, and making a dataset of the result."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from ensemble_core.errors import InputError, Notice
from ensemble_core.features.target import Target
from ensemble_core.phrases import counted, quote_some
from ensemble_core.tables import ColumnType, ReadOptions, Table, read_table
from ensemble_core.tables.formats.records import RECORDS_AT_ONCE, RecordCollector
from ensemble_core.threads import blocks
from foldstack.datasets import catalog
from foldstack.http.bodies import BodyLimit
from foldstack.models.cache import load_offloaded
from foldstack.monitor import sql
from foldstack.monitor.outcome_files import read_outcomes
from foldstack.monitor.schemas import MOST_NAMED_IDS, OutcomesQuery, OutcomesReceipt
from foldstack.services import Services
from foldstack.store.monitor_records import (
    PAUSE_SECONDS,
    TRANSACTION_ROWS,
    KeptRowRecord,
    OutcomeRecord,
)
from foldstack.store.records import DatasetRecord, now

# Another process's latest rows reach the database well within this time.
ARRIVAL_SECONDS = 2.0


def record(
    services: Services,
    name: str,
    target: Target,
    source: Path,
    query: OutcomesQuery,
    json_limit: BodyLimit,
) -> OutcomesReceipt:
    outcomes, notices = read_outcomes(source, query, target, json_limit)
    deadline = time.monotonic() + ARRIVAL_SECONDS
    earlier = _earlier_outcomes(services, name, list(outcomes))
    while (unknown := [id_ for id_ in outcomes if id_ not in earlier]) and deadline:
        time.sleep(0.1)
        deadline = deadline if time.monotonic() < deadline else 0
        earlier |= _earlier_outcomes(services, name, unknown)
    changed = [(id_, outcomes[id_]) for id_, actual in earlier.items() if actual != outcomes[id_]]
    for part in blocks(len(changed), TRANSACTION_ROWS):
        time.sleep(PAUSE_SECONDS if part.start else 0)
        _save(services, name, dict(changed[part]))
    added = sum(actual is None for actual in earlier.values())
    if unknown:
        message = (
            f"'{name}' has no rows for {counted(len(unknown), 'id')}: {quote_some(unknown)}. Rows "
            f"are kept for {services.settings.keep_rows_days:g} days, if they were sent with ids."
        )
        notices.append(Notice("unknown_ids", message))
    return OutcomesReceipt(
        added=added,
        repeated=len(earlier) - len(changed),
        corrected=len(changed) - added,
        unknown=len(unknown),
        unknown_ids=unknown[:MOST_NAMED_IDS],
        warnings=notices,
    )


def _earlier_outcomes(services: Services, name: str, ids: Sequence[str]) -> dict[str, str | None]:
    """Map the ids that have a kept row to the outcome that they already have, if any."""
    found: dict[str, str | None] = {}
    oldest = sql.oldest_kept(services)
    for part in blocks(len(ids), TRANSACTION_ROWS):
        wanted = sql.pairs(services, orjson.dumps(dict.fromkeys(ids[part], "")).decode())
        actual = sa.select(OutcomeRecord.actual).where(
            OutcomeRecord.name == name,
            OutcomeRecord.id == wanted.c.key,
            OutcomeRecord.served_at >= oldest,
        )
        served_at = _first_served(services, name, wanted.c.key)
        query = sa.select(wanted.c.key, actual.scalar_subquery()).where(served_at.is_not(None))
        with services.database.read() as session:
            found.update(session.execute(query).tuples().all())
    return found


def _first_served(services: Services, name: str, id_: Any) -> sa.ScalarSelect[Any]:
    # With the time as a filter of the aggregate, no planner prefers its index to the key's.
    first = sa.func.min(KeptRowRecord.served_at).filter(
        KeptRowRecord.served_at >= sql.oldest_kept(services)
    )
    query = sa.select(first).where(KeptRowRecord.name == name, KeptRowRecord.id == id_)
    return query.correlate_except(KeptRowRecord).scalar_subquery()


def _save(services: Services, name: str, outcomes: dict[str, str]) -> None:
    given = sql.pairs(services, orjson.dumps(outcomes).decode())
    served_at = _first_served(services, name, given.c.key)
    values = {
        "name": name,
        "id": given.c.key,
        "actual": given.c.value,
        "served_at": served_at,
        "received_at": now(),
    }
    with services.database.write() as session:
        session.execute(sql.upsert(services, OutcomeRecord, values, served_at.is_not(None)))


def joined(services: Services, name: str, *columns: Any) -> Any:
    """Select from the name's outcomes, each beside every version's row with its id."""
    same = (KeptRowRecord.name == OutcomeRecord.name) & (KeptRowRecord.id == OutcomeRecord.id)
    query = sa.select(*columns).select_from(OutcomeRecord).join(KeptRowRecord, same)
    return query.where(
        OutcomeRecord.name == name, OutcomeRecord.served_at >= sql.oldest_kept(services)
    )


def make_dataset(services: Services, name: str, dataset_name: str | None) -> DatasetRecord:
    """Make a dataset with a row for each outcome, typed as the live version's columns are."""
    model = load_offloaded(services, name).model
    collector = RecordCollector()
    for rows in _labelled_rows(services, name, model.target.name):
        collector.add(rows)
    if not collector.rows:
        raise InputError(
            f"'{name}' has no outcomes; send rows with ids to /predict, and then their outcomes."
        )
    cells = collector.cells()
    inputs = {each.name: each for each in model.schema.inputs if each.name in cells.columns}
    types: dict[str, ColumnType] = {
        column: each.type
        for column, each in inputs.items()
        if each.type != "category" or isinstance(each.example, str)
    }
    if "id" not in model.schema.layouts[0]:
        types["id"] = "category"
    table = read_table(cells, ReadOptions(types=types))
    # A version that trains on this dataset must read requests as the live one does.
    columns = (
        replace(column, spelling=inputs[column.name].spelling) if column.name in inputs else column
        for column in table.columns
    )
    table = Table(table.rows, columns, table.warnings)
    return catalog.add_table(services, table, dataset_name or f"{name} outcomes")


def _labelled_rows(services: Services, name: str, target: str) -> Iterator[list[dict[str, Any]]]:
    """Yield the rows in the order served. Of rows with one id, the newest version's counts."""
    query = joined(services, name, OutcomeRecord.id, KeptRowRecord.content, OutcomeRecord.actual)
    query = query.order_by(OutcomeRecord.served_at, OutcomeRecord.id, KeptRowRecord.version.desc())
    last = None
    with services.database.read() as session:
        for part in session.execute(
            query.execution_options(yield_per=RECORDS_AT_ONCE)
        ).partitions():
            rows = []
            for id_, content, actual in part:
                if id_ != last:
                    rows.append({"id": id_, **orjson.loads(content), target: orjson.loads(actual)})
                last = id_
            yield rows
