"""Dataclasses as dicts of arrays, strings and numbers, which open after any upgrade or rename."""

import dataclasses
import pickle
from collections.abc import Callable, Iterator
from functools import cache
from types import UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ensemble_core.checks import Widths
from ensemble_core.errors import ModelFileError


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

    def check(self, widths: Widths) -> None:
        """Check every shape and index that predicting relies on, with `ensemble_core.checks`.

        A file may come from anyone, and compiled loops check nothing, so a kind that holds arrays
        must override this. By then its fields match their annotations, and its parts are checked.
        """

    def widths_of(self, field: str, widths: Widths) -> Widths:
        """Override this if the part in a field gets other features or gives other outputs."""
        return widths


@dataclasses.dataclass(frozen=True)
class Pickled:
    """Another library's object. Opening it can run any code, so the caller must allow that."""

    kind: ClassVar[str] = "pickle"

    value: Any


def to_stored(value: Any) -> Any:
    if isinstance(value, Pickled):
        return {"kind": value.kind, "data": np.frombuffer(pickle.dumps(value.value), np.uint8)}
    if isinstance(value, Stored):
        return {"kind": value.kind} | {name: to_stored(item) for name, item in _fields(value)}
    if isinstance(value, tuple | list):
        return [to_stored(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"{type(value).__name__} is not plain data")


def holds_code(stored: Any) -> bool:
    if isinstance(stored, dict):
        return stored["kind"] == Pickled.kind or any(map(holds_code, stored.values()))
    return isinstance(stored, list) and any(map(holds_code, stored))


def from_stored(value: Any, allow_code: bool = False) -> Any:
    if isinstance(value, dict):
        if value["kind"] == Pickled.kind:
            return _unpickled(value["data"], allow_code)
        if (kind := Stored.kinds.get(value["kind"])) is None:
            raise ModelFileError(
                f"The model file has a part of the unknown kind {value['kind']!r:.60}; if a newer "
                "Foldstack wrote it, upgrade this one."
            )
        fields = {n: from_stored(item, allow_code) for n, item in value.items() if n != "kind"}
        for name, item in fields.items():
            if not _matcher(annotations(kind)[name])(item):
                raise _damaged(value["kind"])
        return kind(**fields)
    if isinstance(value, list):
        return tuple(from_stored(item, allow_code) for item in value)
    return value


def verify(value: Any, widths: Widths) -> None:
    """Run the checks of every part, from the innermost outwards."""
    if isinstance(value, tuple):
        for item in value:
            verify(item, widths)
    elif isinstance(value, Stored):
        try:
            for name, item in _fields(value):
                verify(item, value.widths_of(name, widths))
            value.check(widths)
        except (ValueError, LookupError, ArithmeticError) as error:
            raise _damaged(value.kind) from error


@cache
def annotations(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind) if field.init}


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    names = [field.name for field in dataclasses.fields(value) if field.init]
    return ((name, getattr(value, name)) for name in names)


def _unpickled(data: np.ndarray, allow_code: bool) -> Pickled:
    if not allow_code:
        raise ModelFileError(
            "The model holds your own estimators, and opening those runs code, so the service "
            "cannot use it; if you trust the file, open it with load(path, allow_code=True)."
        )
    try:
        return Pickled(pickle.loads(data.tobytes()))
    except (ImportError, AttributeError) as error:
        raise ModelFileError(f"An estimator in the model cannot be opened: {error}.") from error


def _damaged(kind: str) -> ModelFileError:
    return ModelFileError(f"The model file is damaged: its part '{kind}' fails a check.")


@cache
def _matcher(hint: Any) -> Callable[[Any], bool]:
    """Return a function that tells whether a value is of the annotated type."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        choices = list(map(_matcher, arguments))
        return lambda value: any(matches(value) for matches in choices)
    if origin is Literal:
        return lambda value: isinstance(value, str | int) and value in arguments
    if origin in (np.ndarray, NDArray):
        [dtype] = get_args(arguments[-1]) or arguments
        return lambda value: isinstance(value, np.ndarray) and value.dtype == dtype
    if origin is tuple and arguments[-1] is ...:
        return lambda value: isinstance(value, tuple) and all(map(_matcher(arguments[0]), value))
    if origin is tuple:
        return lambda value: (
            isinstance(value, tuple)
            and len(value) == len(arguments)
            and all(_matcher(each)(item) for each, item in zip(arguments, value, strict=True))
        )
    return lambda value: isinstance(value, int | float if origin is float else origin)
