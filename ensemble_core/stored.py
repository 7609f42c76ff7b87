"""Dataclasses as dicts of arrays, strings and numbers, which open after any upgrade or rename."""

import dataclasses
from typing import Any, ClassVar

import numpy as np


class Stored:
    """A dataclass that can be written to a model file.

    `kind` and the names of the `__init__` fields are the stored format: changing either
    needs a migration in `model.file`.
    """

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Stored.kinds[cls.kind] = cls


def to_stored(value: Any) -> Any:
    if isinstance(value, Stored) and dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return {"kind": value.kind} | {name: to_stored(getattr(value, name)) for name in names}
    if isinstance(value, tuple | list):
        return [to_stored(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"{type(value).__name__} is not plain data")


def from_stored(value: Any) -> Any:
    if isinstance(value, dict):
        fields = {name: from_stored(item) for name, item in value.items() if name != "kind"}
        return Stored.kinds[value["kind"]](**fields)
    if isinstance(value, list):
        return tuple(from_stored(item) for item in value)
    return value
