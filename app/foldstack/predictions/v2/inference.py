"""Parsing an inference request into rows, and rendering its predictions as tensors."""

from typing import Any

from fastapi import Response

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.model.answer import Answer, Options
from foldstack.http.bodies import parse_json
from foldstack.http.validation import validated
from foldstack.models.cache import LoadedModel
from foldstack.predictions import frames
from foldstack.predictions.request import JSON, ParsedRequest, Row, to_json
from foldstack.predictions.v2 import tensors
from foldstack.predictions.v2.schemas import InferenceRequest, Parameters, RequestOutput

JSON_LENGTH = "Inference-Header-Content-Length"

_NO_PARAMETERS = Parameters()


class V2Request(ParsedRequest):
    def __init__(self, reference: str, json_length: int | None, body: bytes) -> None:
        end = len(body) if json_length is None else json_length
        self._request = validated(InferenceRequest, parse_json(body[:end]))
        self._binary = memoryview(body)[end:]
        self._parameters = self._request.parameters or _NO_PARAMETERS
        self.reference, self.options = reference, Options(threshold=self._parameters.threshold)
        self.size = max(tensor.shape[0] if tensor.shape else 1 for tensor in self._request.inputs)

    def rows(self, schema: Schema) -> list[Row]:
        rows = self._rows_as_sent(schema)
        if any(tensor.datatype == "BYTES" for tensor in self._request.inputs):
            tensors.restore_missing(rows, schema)
        return rows

    def _rows_as_sent(self, schema: Schema) -> list[Row]:
        inputs, columns = self._request.inputs, self._values()
        first, names = inputs[0], [each.name for each in schema.inputs]
        widths = {tensor.name: tensor.shape[1] for tensor in inputs if len(tensor.shape) == 2}
        is_column = first.name in names or (
            len(names) > 1 and first.name.strip().casefold() in map(str.casefold, names)
        )
        if len(inputs) == 1 and (not is_column or widths.get(first.name, 1) > 1):
            values = columns[first.name]
            # A flat list is one row, unless the model has only one column.
            width = widths.get(first.name, len(values) if len(names) > 1 else 1)
            lists = [values[start : start + width] for start in range(0, len(values), width)]
            return frames.from_lists(lists, None, schema)
        for name, width in widths.items():
            if width > 1:
                raise InputError(
                    f"Input '{name}' has {width} columns; send one input a column, or one matrix."
                )
        return frames.from_columns(columns)

    def _values(self) -> dict[str, list[Any]]:
        frames.check_unique(tensor.name for tensor in self._request.inputs)
        sizes = [(t.parameters or _NO_PARAMETERS).binary_data_size for t in self._request.inputs]
        if (stated := sum(filter(None, sizes))) != len(self._binary):
            raise InputError(
                f"The inputs state {stated} bytes of binary data, but {len(self._binary)} follow "
                f"the JSON; check 'binary_data_size' and {JSON_LENGTH}."
            )
        columns, rest = {}, self._binary
        for tensor, size in zip(self._request.inputs, sizes, strict=True):
            columns[tensor.name] = tensors.read(tensor, None if size is None else rest[:size])
            rest = rest[size or 0 :]
        return columns

    def render(self, loaded: LoadedModel, answer: Answer) -> Response:
        offered = tensors.outputs_of(loaded.model)
        asked = self._request.outputs or [RequestOutput(name=name) for name in offered]
        outputs, binaries = [], []
        for number, output in enumerate(asked):
            if output.name not in offered:
                names = " and ".join(f"'{name}'" for name in offered)
                raise InputError(f"This model has no output '{output.name}', only {names}.")
            if any(earlier.name == output.name for earlier in asked[:number]):
                raise InputError(f"Output '{output.name}' is asked for twice; ask for it once.")
            tensor, binary = self._tensor(output, *offered[output.name], answer)
            outputs.append(tensor)
            binaries.append(binary)
        notes = {"classes": answer.classes, "warnings": answer.warnings}
        response = {
            "model_name": loaded.name,
            "model_version": str(loaded.version),
            "parameters": {name: to_json(note).decode() for name, note in notes.items() if note},
            "outputs": outputs,
        }
        if self._request.id is not None:
            response["id"] = self._request.id
        text = to_json(response)
        if not any(binaries):
            return Response(text, media_type=JSON)
        content = b"".join([text, *binaries])
        return Response(content, 200, {JSON_LENGTH: str(len(text))}, "application/octet-stream")

    def _tensor(
        self, output: RequestOutput, datatype: Any, width: int, answer: Answer
    ) -> tuple[dict[str, Any], bytes]:
        values: Any = answer.predictions
        parameters: dict[str, Any] = {}
        if output.name == "predict_proba" and answer.probabilities is not None:
            values = answer.probabilities.ravel()
        elif datatype == "BYTES":
            values = [str(label) for label in values]
            parameters["content_type"] = "str"  # This tells MLServer that the bytes are text.
        shape = [len(answer.predictions), width]
        tensor = {"name": output.name, "datatype": datatype, "shape": shape}
        own_choice = (output.parameters or _NO_PARAMETERS).binary_data
        if not (self._parameters.binary_data_output if own_choice is None else own_choice):
            return tensor | {"parameters": parameters, "data": values}, b""
        binary = tensors.pack(values, datatype)
        return tensor | {"parameters": parameters | {"binary_data_size": len(binary)}}, binary
