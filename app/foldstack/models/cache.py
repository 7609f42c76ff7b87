"""The models that a process has open. Their arrays are maps of the files, shared by all."""

import logging
import resource
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from ensemble_core.errors import ModelFileError
from ensemble_core.model.model import Model, load
from foldstack.errors import Conflict
from foldstack.models import registry
from foldstack.services import Services
from foldstack.settings import MB
from foldstack.store.records import ModelRecord

log = logging.getLogger(__name__)

OBJECTS_BYTES = MB  # allowed for what an open model holds beside its file


@dataclass(slots=True)
class Served:
    id: str
    name: str
    version: int
    size_bytes: int
    model: Model
    call_seconds: float  # what one row costs by itself
    values_a_row: int  # features in, and probabilities out
    used_at: float = field(default_factory=time.monotonic)


class ModelCache:
    """Drops the models used longest ago once it is full, but always keeps the newest."""

    def __init__(self, services: Services, megabytes: float) -> None:
        self._services, self._room = services, megabytes * MB
        self._lock = threading.Lock()
        self._loading: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self.open: dict[str, Served] = {}

    def fetch(self, reference: str) -> Served:
        """What the reference means now. This blocks."""
        record = registry.get(self._services, reference)
        with self._lock:
            loading = self._loading.setdefault(record.id, threading.Lock())
        with loading:
            served = self.open.get(record.id) or self._load(record)
        served.used_at = time.monotonic()
        return served

    def drop(self, model_id: str) -> None:
        with self._lock:
            self.open.pop(model_id, None)

    def _load(self, record: ModelRecord) -> Served:
        with reading_files(self._services, record):
            model = load(self._services.storage.local(record.model_key))
        values = len(model.schema.features) + len(model.target.classes or ())
        served = Served(
            record.id,
            record.name,
            record.version,
            record.size_bytes + OBJECTS_BYTES,
            model,
            _rehearse(model),
            values,
        )
        room = self._room - served.size_bytes
        with self._lock:
            for other in sorted(self.open.values(), key=lambda each: -each.used_at):
                room -= other.size_bytes
                if room < 0:
                    del self.open[other.id]
            self.open[served.id] = served
        return served


def allow_open_files() -> None:
    """Each map holds a descriptor, as does each connection, and the usual soft limit is low."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS refuses its own hard limit, which is infinite
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _rehearse(model: Model) -> float:
    """The processor time for one row, once the model has prepared all that it keeps."""
    for _ in range(2):
        start = time.thread_time()
        model.outputs(model.typical[:1])
    return time.thread_time() - start


@contextmanager
def reading_files(services: Services, record: ModelRecord) -> Iterator[None]:
    """For a block that opens a model's files, which may be damaged, or deleted meanwhile."""
    try:
        yield
    except (FileNotFoundError, ModelFileError) as error:
        registry.get(services, record.id)
        cause = str(error) if isinstance(error, ModelFileError) else "Its file is missing."
        message = f"Model '{record.name}@{record.version}' cannot be used: "
        message += cause[0].lower() + cause[1:]
        log.error(message)
        raise Conflict(message) from error
