"""Moving the spool's segments into the database exactly once, and deleting what has expired."""

import logging
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import partial

import numpy as np
import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from ensemble_core.arrays import Floats
from foldstack.errors import Unavailable
from foldstack.monitor import sql
from foldstack.monitor.spool import RowBatch, Spool, SpoolSegment, size_of
from foldstack.services import Services
from foldstack.settings import MB
from foldstack.store.monitor_records import (
    PAUSE_SECONDS,
    DayCountsRecord,
    KeptRowRecord,
    OutcomeRecord,
    ReceiptRecord,
    delete_in_parts,
)
from foldstack.store.records import ModelRecord, now

log = logging.getLogger(__name__)

WRITE_SECONDS = 0.25
CATCH_UP_SECONDS = 60
TRANSACTION_BYTES, TRANSACTION_SEGMENTS = 4 * MB, 200
RECEIPT_AGE = timedelta(days=90)

_SEGMENT = TypeAdapter(SpoolSegment)


class Writer:
    def __init__(self, services: Services, spool: Spool) -> None:
        self._services, self._spool = services, spool
        self._removed: list[str] = []  # These segments are gone, and need no receipts.
        self._is_failing = False

    def write_or_wait(self) -> None:
        """Write what is waiting, unless another process is writing or the database is down."""
        try:
            with suppress(BlockingIOError):
                self._write(self._spool.waiting())
                self._is_failing = False
        except (SQLAlchemyError, Unavailable) as error:
            if not self._is_failing:
                cause = str(getattr(error, "orig", error)).partition("\n")[0]
                log.warning("Counts and rows wait in the spool for the database: %s", cause)
            self._is_failing = True

    def catch_up(self) -> None:
        """Return once all that is now in the spool is in the database."""
        wanted, deadline = set(self._spool.waiting()), time.monotonic() + CATCH_UP_SECONDS
        while names := sorted(wanted.intersection(self._spool.waiting())):
            if time.monotonic() > deadline:
                raise Unavailable("Recent predictions are still being saved; try again shortly.")
            try:
                self._write(names)
            except BlockingIOError:
                time.sleep(0.02)

    def _write(self, names: list[str]) -> None:
        if not names:
            return
        with self._spool.claimed():
            for number, group in enumerate(_groups(names)):
                time.sleep(PAUSE_SECONDS if number else 0)
                segments = {name: segment for name in group if (segment := self._read(name))}
                with self._services.database.write() as session:
                    self._apply(session, segments)
                for name in group:
                    (self._spool.folder / name).unlink(missing_ok=True)
                self._removed = list(segments)

    def _read(self, name: str) -> SpoolSegment | None:
        try:
            return _SEGMENT.validate_json((self._spool.folder / name).read_bytes())
        except FileNotFoundError:  # Another process wrote it first.
            return None
        except ValidationError:
            log.error("The spool's segment %s is damaged, and is dropped", name)
            return None

    def _apply(self, session: Session, segments: dict[str, SpoolSegment]) -> None:
        """A receipt is written with each segment, so a retry after any failure adds nothing."""
        receipt = ReceiptRecord.segment
        session.execute(sa.delete(ReceiptRecord).where(receipt.in_(self._removed)))
        done = set(session.scalars(sa.select(receipt).where(receipt.in_(segments))))
        fresh = {name: segment for name, segment in segments.items() if name not in done}
        session.add_all(ReceiptRecord(segment=name) for name in fresh)
        for segment in fresh.values():
            for each in segment.counts:
                _add_counts(session, each.model_id, each.day, np.array(each.counts))
            for batch in segment.batches:
                _add_rows(self._services, session, batch)


def _groups(names: list[str]) -> Iterator[list[str]]:
    group: list[str] = []
    size = 0
    for name in names:
        group.append(name)
        size += size_of(name)
        if size >= TRANSACTION_BYTES or len(group) >= TRANSACTION_SEGMENTS:
            yield group
            group, size = [], 0
    if group:
        yield group


def unpack_counts(record: DayCountsRecord) -> Floats:
    return np.frombuffer(zlib.decompress(record.counts), "<f8")


def _add_counts(session: Session, model_id: str, day: date, counts: Floats) -> None:
    record = session.get(DayCountsRecord, (model_id, day))
    if record is None:
        if not session.scalar(sa.select(sa.exists().where(ModelRecord.id == model_id))):
            return
        record = DayCountsRecord(model_id=model_id, day=day)
        session.add(record)
    elif len(earlier := unpack_counts(record)) == len(counts):
        counts = counts + earlier
    record.counts = zlib.compress(counts.astype("<f8").tobytes(), 1)


def _add_rows(services: Services, session: Session, batch: RowBatch) -> None:
    """A row replaces an earlier one with its id, unless that one's outcome has arrived."""
    if not session.scalar(sa.select(sa.exists().where(ModelRecord.name == batch.name))):
        return
    rows = sql.pairs(services, batch.rows)
    is_settled = sa.exists().where(
        OutcomeRecord.name == batch.name,
        OutcomeRecord.id == rows.c.key,
        OutcomeRecord.received_at < batch.served_at,
        OutcomeRecord.served_at >= sql.oldest_kept(services),
    )
    values = {
        "name": batch.name,
        "id": rows.c.key,
        "version": batch.version,
        "served_at": batch.served_at,
        "coverage": batch.coverage,
        "content": rows.c.value,
    }
    session.execute(sql.upsert(services, KeptRowRecord, values, ~is_settled))


def delete_expired(services: Services) -> None:
    oldest = sql.oldest_kept(services)
    delete = partial(delete_in_parts, services.database)
    delete(KeptRowRecord, KeptRowRecord.served_at < oldest)
    delete(OutcomeRecord, OutcomeRecord.served_at < oldest)
    delete(ReceiptRecord, ReceiptRecord.since < now() - RECEIPT_AGE)
