"""Offloaded tasks: evaluating a model, its effects and its held-out predictions."""

from pathlib import Path

import polars as pl

from ensemble_core.model import comparison
from foldstack.datasets import catalog
from foldstack.errors import NotFound
from foldstack.http.downloads import write_csv
from foldstack.models import registry
from foldstack.models.cache import load_offloaded, reading_files
from foldstack.models.schemas import (
    ComparisonRequest,
    ComparisonResponse,
    EffectResponse,
    EvaluationRequest,
    EvaluationResponse,
)
from foldstack.services import Services

VALUES_AT_ONCE = 2_000_000


def evaluate(services: Services, reference: str, request: EvaluationRequest) -> EvaluationResponse:
    loaded, dataset_id = load_offloaded(services, reference), request.dataset_id
    cells = catalog.open_cells(services, dataset_id, loaded.model.known)
    evaluation = loaded.model.evaluate(cells, request.by)
    return EvaluationResponse(model=loaded.id, dataset_id=dataset_id, **dict(evaluation))


def effects(services: Services, reference: str, column: str) -> EffectResponse:
    loaded = load_offloaded(services, reference)
    return EffectResponse(model=loaded.id, **dict(loaded.model.effects(column)))


def compare(services: Services, reference: str, request: ComparisonRequest) -> ComparisonResponse:
    ours, theirs = (load_offloaded(services, each) for each in (reference, request.against))
    cells = catalog.open_cells(services, request.dataset_id, ours.model.known)
    found = comparison.compare(ours.model, theirs.model, cells)
    return ComparisonResponse(
        model=ours.id, against=theirs.id, dataset_id=request.dataset_id, **dict(found)
    )


def write_held_out(services: Services, target: Path, reference: str) -> str:
    """Write the predictions to `target` as CSV, and return a name for the download."""
    storage, record = services.storage, registry.get(services, reference)
    if record.dataset_id is None:
        raise NotFound(
            f"Model '{record.name}@{record.version}' was imported, and a model's file holds no "
            "held-out predictions."
        )
    with reading_files(services, record):
        table = pl.scan_parquet(storage.local(record.held_out_key), glob=False)
        rows = max(1, VALUES_AT_ONCE // len(table.collect_schema()))
        write_csv(table.collect_batches(chunk_size=rows), target, storage)
    return f"{record.name}-{record.version}-held-out.csv"
