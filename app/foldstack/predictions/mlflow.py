"""The JSON payloads of MLflow's scoring server."""

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.model.model import PLAIN
from foldstack.http.bodies import parse_json
from foldstack.http.validation import validated
from foldstack.predictions import frames
from foldstack.predictions.request import ParsedRequest, Row
from foldstack.predictions.schemas import Invocation


class MlflowRequest(ParsedRequest):
    def __init__(self, reference: str, body: bytes) -> None:
        request = validated(Invocation, parse_json(body, "; send CSV as Content-Type: text/csv"))
        split = request.dataframe_split
        forms = (
            split.data if split else None,
            request.dataframe_records,
            request.instances,
            request.inputs,
        )
        given = [media_type for media_type in forms if media_type is not None]
        if len(given) != 1:
            raise InputError(
                "Give exactly one of 'dataframe_split', 'dataframe_records', 'instances' and "
                "'inputs'."
            )
        self.reference, self.options, self._data = reference, request.params or PLAIN, given[0]
        self._names = split.names if split else None
        if isinstance(self._data, dict):
            self._data = {k: v if isinstance(v, list) else [v] for k, v in self._data.items()}
            self.size = max(map(len, self._data.values()), default=0)
        else:
            self.size = len(self._data)

    def rows(self, schema: Schema) -> list[Row]:
        match self._data:
            case dict(columns):
                return frames.from_columns(columns)
            case [dict(), *_]:
                return frames.from_records(self._data)
            case [list(), *_]:
                return frames.from_lists(self._data, self._names, schema)
        return frames.from_lists([[value] for value in self._data], self._names, schema)
