"""The models that a process has loaded. Their arrays are memory maps, which processes share."""

import logging
import resource
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

from ensemble_core.errors import ModelFileError
from ensemble_core.model.model import Model, load
from foldstack.background import repeat
from foldstack.errors import Conflict
from foldstack.models import registry
from foldstack.offload import channel
from foldstack.services import Services
from foldstack.settings import MB
from foldstack.store.records import ModelRecord

log = logging.getLogger(__name__)

OBJECTS_BYTES = MB  # This estimates what a loaded model holds besides its file.


@dataclass(slots=True)
class LoadedModel:
    id: str
    name: str
    version: int
    size_bytes: int
    path: Path
    model: Model
    call_seconds: float  # This is the time to predict a single row.
    values_per_row: int  # This counts the features and the probabilities.
    used_at: float = field(default_factory=time.monotonic)


class ModelCache:
    """Once full, it drops the least recently used models, but always keeps the newest."""

    def __init__(self, services: Services, megabytes: float) -> None:
        self._services, self._capacity = services, megabytes * MB
        self._lock = threading.Lock()
        self._loading: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self.open: dict[str, LoadedModel] = {}

    def fetch(self, record: ModelRecord) -> LoadedModel:
        """Load the model unless it is open. This blocks, but needs no database."""
        with self._lock:
            loading = self._loading.setdefault(record.id, threading.Lock())
        with loading:
            loaded = self.open.get(record.id) or self._load(record)
        loaded.used_at = time.monotonic()
        return loaded

    def drop(self, model_id: str) -> None:
        with self._lock:
            self.open.pop(model_id, None)

    def drop_deleted(self) -> None:
        """Close the models whose files are gone, since a mapped file keeps its disk space."""
        for loaded in self.open.copy().values():
            if not loaded.path.exists():
                self.drop(loaded.id)

    def _load(self, record: ModelRecord) -> LoadedModel:
        with reading_files(self._services, record):
            path = self._services.storage.local(record.model_key)
            model = load(path)
        values = len(model.schema.features) + len(model.target.classes or ())
        loaded = LoadedModel(
            record.id,
            record.name,
            record.version,
            record.size_bytes + OBJECTS_BYTES,
            path,
            model,
            _time_one_row(model),
            values,
        )
        room = self._capacity - loaded.size_bytes
        with self._lock:
            for other in sorted(self.open.values(), key=lambda each: -each.used_at):
                room -= other.size_bytes
                if room < 0:
                    del self.open[other.id]
            self.open[loaded.id] = loaded
        return loaded


def load_offloaded(services: Services, reference: str) -> LoadedModel:
    """Load a model in an offload process, which keeps only the one that it used last."""
    return _offload_cache(services).fetch(channel.ask(reference))  # The API holds the leases.


@cache
def _offload_cache(services: Services) -> ModelCache:
    models = ModelCache(services, megabytes=0)
    repeat(models.drop_deleted, 1)
    return models


def allow_open_files() -> None:
    """Raise the limit on open files, since each memory map and each connection uses one."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS refuses its own hard limit, which is infinite.
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _time_one_row(model: Model) -> float:
    """Measure the processor time for one row, after a first call has filled the model's caches."""
    for _ in range(2):
        start = time.thread_time()
        model.outputs(model.typical[:1])
    return time.thread_time() - start


@contextmanager
def reading_files(services: Services, record: ModelRecord) -> Iterator[None]:
    """Turn a missing or damaged model file into an error that names the model."""
    try:
        yield
    except (FileNotFoundError, ModelFileError) as error:
        registry.get(services, record.id)
        cause = str(error) if isinstance(error, ModelFileError) else "Its file is missing."
        message = f"Model '{record.name}@{record.version}' cannot be used: "
        message += cause[0].lower() + cause[1:]
        log.error(message)
        raise Conflict(message) from error
