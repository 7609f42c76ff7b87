"""Converting a tensor's values, flat and in row order, to and from JSON and binary data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.features.encoders import CategoryEncoder, Unseen
from ensemble_core.features.schema import Schema
from ensemble_core.model.model import Model
from ensemble_core.tables.values.text import clean
from foldstack.http.bodies import parse_json
from foldstack.predictions.request import Row
from foldstack.predictions.v2.schemas import Datatype, RequestInput, TensorMetadata

_DTYPES = {
    "BOOL": "?",
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_LENGTH_BYTES = 4
_PRINTED_MISSING = frozenset({"None", "nan", "<NA>", "NaT"})


def inputs_of(model: Model) -> list[TensorMetadata]:
    by_type: dict[str, Datatype] = {"number": "FP64", "boolean": "BOOL"}
    return [
        TensorMetadata(name=each.name, datatype=by_type.get(each.type, "BYTES"), shape=[-1, 1])
        for each in model.schema.inputs
    ]


def outputs_of(model: Model) -> dict[str, tuple[Datatype, int]]:
    """Return each output's datatype and width."""
    if (classes := model.target.classes) is None:
        return {"predict": ("FP64", 1)}
    return {"predict": (_datatype(classes), 1), "predict_proba": ("FP64", len(classes))}


def _datatype(labels: Sequence[Any]) -> Datatype:
    types = set(map(type, labels))
    if types == {bool}:
        return "BOOL"
    if types == {int}:
        return "INT64" if max(map(abs, labels)) < 2**63 else "BYTES"
    return "FP64" if types <= {int, float} else "BYTES"


def read(tensor: RequestInput, binary: memoryview | None) -> list[Any]:
    if binary is not None:
        values = _unpack(tensor, binary)
    elif tensor.data is None:
        raise InputError(f"Input '{tensor.name}' has neither 'data' nor a 'binary_data_size'.")
    elif all(isinstance(row, list) for row in tensor.data):
        values = [value for row in tensor.data for value in row]
        if len(set(map(len, tensor.data))) > 1:
            raise InputError(f"The rows of input '{tensor.name}' differ in length.")
        if len(tensor.shape) == 2 and len(tensor.data) != tensor.shape[0]:
            raise InputError(
                f"Input '{tensor.name}' has {len(tensor.data)} rows, which is not shape "
                f"{tensor.shape}."
            )
    else:
        values = tensor.data
    if len(values) != math.prod(tensor.shape):
        raise InputError(
            f"Input '{tensor.name}' has {len(values)} values, which is not shape {tensor.shape}."
        )
    # MLServer's pandas codec sends a column of objects other than text as JSON, value by value.
    if tensor.parameters and tensor.parameters.content_type == "pd_json":
        advice = f", in a value of input '{tensor.name}'"
        return [parse_json(v.encode(), advice) if isinstance(v, str) else v for v in values]
    return values


def restore_missing(rows: Sequence[Row], schema: Schema) -> None:
    """Undo tritonclient's `str(None)`, unless the model was trained on a category of that name."""
    categories = (each for each in schema.inputs if isinstance(each, CategoryEncoder))
    by_name = {clean(each.name).casefold(): each for each in categories}
    for row in rows:
        for name, value in row.items():
            if isinstance(value, str) and value in _PRINTED_MISSING:
                category = by_name.get(clean(name).casefold())
                if category is None or not _knows(category, value):
                    row[name] = None


def _knows(category: CategoryEncoder, value: str) -> bool:
    try:
        category.encode_value(value)
    except Unseen:
        return False
    return True


def _unpack(tensor: RequestInput, binary: memoryview) -> list[Any]:
    try:
        if tensor.datatype != "BYTES":
            return np.frombuffer(binary, _DTYPES[tensor.datatype]).tolist()
        texts, end = [], 0
        while end < len(binary):
            start = end + _LENGTH_BYTES
            end = start + int.from_bytes(binary[end:start], "little")
            texts.append(str(binary[start:end], "utf-8"))
        if end == len(binary):
            return texts
    except UnicodeDecodeError:
        raise InputError(f"Input '{tensor.name}' is not valid UTF-8.") from None
    except ValueError:
        pass
    raise InputError(f"The binary data of input '{tensor.name}' ends in the middle of a value.")


def pack(values: Sequence[Any], datatype: Datatype) -> bytes:
    if datatype != "BYTES":
        return np.asarray(values, _DTYPES[datatype]).tobytes()
    texts = (value.encode() for value in values)
    return b"".join(len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in texts)
