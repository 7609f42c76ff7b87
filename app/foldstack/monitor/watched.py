"""A cache of the little that drift needs of each model."""

import copy
import threading
from collections.abc import Callable
from dataclasses import dataclass

from ensemble_core.drift.distributions import Distributions
from ensemble_core.model.model import Model
from ensemble_core.model.served_rows import distributions_of

MOST_MODELS = 1000


@dataclass(frozen=True)
class Watched:
    columns: tuple[str, ...]
    distributions: Distributions


_cache: dict[str, Watched] = {}
_lock = threading.Lock()


def watched(model_id: str, open_model: Callable[[], Model]) -> Watched:
    if found := _cache.get(model_id):
        return found
    model = open_model()
    # A copy does not keep the model's file mapped.
    distributions = copy.deepcopy(distributions_of(model))
    found = Watched(tuple(each.name for each in model.schema.inputs), distributions)
    with _lock:
        _cache[model_id] = found
        if len(_cache) > MOST_MODELS:
            del _cache[next(iter(_cache))]
    return found
