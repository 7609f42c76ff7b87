"""Adding, opening and deleting datasets. Each keeps its uploaded bytes and its typed table."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from textwrap import shorten

import polars as pl
import sqlalchemy as sa

from ensemble_core.tables import Cells, ReadOptions, Table, combining, read_cells, read_table
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import check_shape
from foldstack.datasets.schemas import CombineRequest, RereadRequest, Types
from foldstack.errors import Conflict, ServiceError
from foldstack.services import Services
from foldstack.settings import MB
from foldstack.store.database import count, find
from foldstack.store.records import UNFINISHED, DatasetRecord, JobRecord, ModelRecord, new_id

# A larger file is offloaded, since parsing can hold the GIL for seconds or use up the memory.
SMALL_FILE_BYTES = MB


def add(
    services: Services, upload: Path, name: str, options: ReadOptions, if_present: Types
) -> DatasetRecord:
    """Parse a scratch file and store it. `if_present` has types for columns that it may lack."""
    if if_present:
        columns = read_cells(upload, options).columns
        kept = {column: kind for column, kind in if_present.items() if column in columns}
        options = options.model_copy(update={"types": kept | options.types})
    return _store(services, upload, read_table(upload, options), name, options)


def add_table(services: Services, table: Table, name: str) -> DatasetRecord:
    """Store a table that was never a file. Its values as Parquet take the place of an upload."""
    types = {c.name: c.type for c in table.columns if c.type in ("category", "text")}
    with services.storage.scratch() as upload:
        frame = pl.DataFrame([c.as_category.values.alias(c.name) for c in table.columns])
        with upload.open("wb") as file:
            frame.write_parquet(file)
        return _store(services, upload, table, name, ReadOptions(types=types))


def combine(services: Services, request: CombineRequest) -> DatasetRecord:
    datasets, addends = [get(services, each) for each in request.dataset_ids], []
    check_shape(sum(each.rows for each in datasets), max(len(each.columns) for each in datasets))
    for dataset in datasets:
        with open_table(services, dataset.id) as table:
            table.load(table.names)
        cells = partial(open_cells, services, dataset.id)
        addends.append(combining.Addend(dataset.name, table, dataset.options["types"], cells))
    name = request.name or shorten(" + ".join(each.name for each in addends), 255, placeholder="…")
    return add_table(services, combining.combine(addends), name)


def _store(
    services: Services, upload: Path, table: Table, name: str, options: ReadOptions
) -> DatasetRecord:
    dataset = DatasetRecord(
        id=new_id(),
        name=name,
        rows=table.rows,
        size_bytes=upload.stat().st_size,
        options=options.model_dump(mode="json"),
        columns=[profile.model_dump() for profile in table.describe()],
        warnings=[asdict(notice) for notice in table.warnings],
    )
    with services.storage.scratch() as typed:
        table.save(typed)
        sources = {dataset.upload_key: upload, dataset.table_key: typed}
        with services.files.adding(sources) as session:
            session.add(dataset)
    return dataset


def add_retyped(services: Services, dataset_id: str, table: Table, name: str) -> DatasetRecord:
    """Store another reading of a dataset's bytes. Datasets never change, since jobs use them."""
    types = {column.name: column.type for column in table.columns if column.example is not None}
    with services.storage.scratch() as copy:
        _, options, _ = copy_upload(services, dataset_id, RereadRequest(), copy)
        return _store(services, copy, table, name, options.model_copy(update={"types": types}))


def copy_upload(
    services: Services, dataset_id: str, changes: RereadRequest, copy: Path
) -> tuple[str, ReadOptions, Types]:
    """Write a dataset's bytes to `copy`. Return the rest of the arguments of `add`."""
    with using(services, dataset_id) as dataset:
        shutil.copyfile(services.storage.local(dataset.upload_key), copy)
    return changes.name or dataset.name, *changes.applied_to(ReadOptions(**dataset.options))


def get(services: Services, dataset_id: str) -> DatasetRecord:
    with services.database.read() as session:
        return find(session, DatasetRecord, dataset_id)


@contextmanager
def using(services: Services, dataset_id: str) -> Iterator[DatasetRecord]:
    """Yield the record to a block that reads its files, and explain it if they are missing."""
    try:
        yield get(services, dataset_id)
    except FileNotFoundError as error:
        get(services, dataset_id)
        raise ServiceError(
            f"The files of dataset '{dataset_id}' are missing; restore them or upload it again."
        ) from error


@contextmanager
def open_table(services: Services, dataset_id: str) -> Iterator[Table]:
    """Open the table as it was typed at upload. Columns are loaded as the block uses them."""
    with using(services, dataset_id) as dataset:
        yield Table.open(services.storage.local(dataset.table_key))


def open_cells(services: Services, dataset_id: str, known: Known | None = None) -> Cells:
    """Read the upload without types, so that a model can apply its own."""
    with using(services, dataset_id) as dataset:
        upload = services.storage.local(dataset.upload_key)
        return read_cells(upload, ReadOptions(**dataset.options), known)


def delete(services: Services, dataset_id: str, only_unused: bool = False) -> None:
    dataset = get(services, dataset_id)
    with services.files.removing([dataset.upload_key, dataset.table_key]) as session:
        needs_it = (JobRecord.dataset_id == dataset_id) & JobRecord.status.in_(UNFINISHED)
        if job_id := session.scalar(sa.select(JobRecord.id).where(needs_it)):
            raise Conflict(f"Job '{job_id}' needs this dataset; wait for it to end, or cancel it.")
        if only_unused and any(
            count(session, user, user.dataset_id == dataset_id) for user in (JobRecord, ModelRecord)
        ):
            raise Conflict("The dataset has been trained on, so it was kept.")
        session.delete(find(session, DatasetRecord, dataset_id))
