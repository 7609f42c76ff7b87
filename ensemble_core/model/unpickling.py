"""Reading a joblib dump of plain data without running it.

An unpickler imports and calls what a file names. This reader only collects dicts, lists, strings,
numbers and numeric arrays, and any other instruction is an error.
"""

import math
import pickletools
from dataclasses import dataclass
from mmap import mmap
from typing import Any

import numpy as np

_ARRAY, _DTYPE = "joblib.numpy_pickle.NumpyArrayWrapper", "numpy.dtype"
_NAMES = {_ARRAY, _DTYPE, "numpy.ndarray", "numpy.memmap"}
_DTYPES = {"b1", "f2", "f4", "f8", *(f"{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8))}
_LITERALS = {
    *("SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "BINFLOAT", "NONE"),
    *("BININT", "BININT1", "BININT2", "LONG1"),
}
# These instructions take so many values from the stack. None means those since the last mark.
_SEQUENCES = {
    "EMPTY_LIST": 0,
    "EMPTY_TUPLE": 0,
    "TUPLE1": 1,
    "TUPLE2": 2,
    "TUPLE3": 3,
    "TUPLE": None,
}
_ADDITIONS = {"APPEND": 1, "APPENDS": None, "SETITEM": 2, "SETITEMS": None}
_MAX_EXPANSION = 100  # Repeated text may be this many times the size of the file.


@dataclass
class _Named:
    """It stands for a class or an instance that the file names. Nothing is imported or called."""

    name: str
    arguments: Any = None
    state: Any = None


def read_plain(file: mmap) -> Any:
    """Return the file's contents. Arrays are views of `file`, and tuples become lists."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: list[Any] = []
    room = _MAX_EXPANSION * len(file)

    def take(count: int | None) -> list[Any]:
        start = marks.pop() if count is None else len(stack) - count
        taken, stack[start:] = stack[start:], []
        return taken

    for opcode, argument, _ in pickletools.genops(file):  # type: ignore[arg-type]
        match name := opcode.name:
            case "MEMOIZE":
                memo.append(stack[-1])
            case _ if name in _LITERALS:
                stack.append(argument)
            # A container that is used twice could hold itself, or unfold without end.
            case "BINGET" | "LONG_BINGET" if isinstance(used := memo[argument or 0], str | _Named):
                stack.append(used)
                room -= len(used) if isinstance(used, str) else 0
                if room < 0:
                    raise ValueError("the file repeats too much text")
            case "NEWTRUE" | "NEWFALSE":
                stack.append(name == "NEWTRUE")
            case "MARK":
                marks.append(len(stack))
            case "EMPTY_DICT":
                stack.append({})
            case _ if name in _SEQUENCES:
                stack.append(take(_SEQUENCES[name]))
            case "APPEND" | "APPENDS":
                items = take(_ADDITIONS[name])
                stack[-1].extend(items)
            case "SETITEM" | "SETITEMS":
                items = take(_ADDITIONS[name])
                stack[-1].update(zip(items[::2], items[1::2], strict=True))
            case "STACK_GLOBAL" if (named := ".".join(take(2))) in _NAMES:
                stack.append(_Named(named))
            case "NEWOBJ" | "REDUCE":
                kind, arguments = take(2)
                stack.append(_Named(kind.name, arguments))
            case "BUILD":
                instance, instance.state = take(2)
                stack.append(_array(file, instance.state) if instance.name == _ARRAY else instance)
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                raise ValueError(f"this use of {name} has no place in a model file")
    [contents] = stack
    return contents


def _array(file: mmap, wrapper: dict[str, Any]) -> np.ndarray:
    """joblib writes an array's bytes straight after its description, behind some padding."""
    code, byte_order = wrapper["dtype"].arguments[0], wrapper["dtype"].state[1]
    shape, order = wrapper["shape"], wrapper["order"]
    if code not in _DTYPES or byte_order not in ("<", "|"):
        raise ValueError("only arrays of numbers are stored")
    if len(shape) > 8 or not all(type(length) is int and length >= 0 for length in shape):
        raise ValueError("an array has no such shape")
    file.read(file.read_byte())
    flat = np.frombuffer(file, f"<{code}", math.prod(shape), file.tell())
    file.seek(file.tell() + flat.nbytes)
    # Compiled loops expect aligned arrays in C order. Only an array that is neither is copied.
    return np.require(flat.reshape(shape, order=order), requirements=["C", "A"])
