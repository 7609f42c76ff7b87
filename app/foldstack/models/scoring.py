"""A model's results on labelled rows. These take a while, so they run in a scorer."""

from pathlib import Path

import polars as pl

from foldstack.datasets import catalog
from foldstack.http.downloads import saved_as
from foldstack.http.safe_csv import CSV, write_csv
from foldstack.models import registry
from foldstack.models.cache import reading_files
from foldstack.models.schemas import Evaluated
from foldstack.offload.context import Desk, Written

VALUES_AT_ONCE = 2_000_000


def evaluate(desk: Desk, reference: str, dataset_id: str) -> Evaluated:
    served = desk.models.fetch(reference)
    evaluation = served.model.evaluate(catalog.open_cells(desk.services, dataset_id))
    return Evaluated(model=served.id, dataset_id=dataset_id, **dict(evaluation))


def write_held_out(desk: Desk, target: Path, reference: str) -> Written:
    storage, record = desk.services.storage, registry.get(desk.services, reference)
    with reading_files(desk.services, record):
        table = pl.scan_parquet(storage.local(record.held_out_key), glob=False)
        rows = max(1, VALUES_AT_ONCE // len(table.collect_schema()))
        write_csv(table.collect_batches(chunk_size=rows), target, storage)
    headers = saved_as(f"{record.name}-{record.version}-held-out.csv")
    return Written(record.name, record.version, 0, CSV, headers)
