"""The client's methods for predicting."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx

from foldstack.client import transfers
from foldstack.client.base import BaseClient
from foldstack.client.bodies import ScoredFileBody
from foldstack.client.errors import ClientError
from foldstack.client.transfers import FilePath

Frame = TypeVar("Frame")

FORMATS = {
    ".csv": "text/csv",
    ".parquet": "application/vnd.apache.parquet",
    ".json": "application/json",
}


class PredictionMethods(BaseClient):
    def predict(self, model: str, frame: Frame, /, **options: Any) -> Frame:
        """Return a copy of the frame, of the same kind, with a `prediction` column.

        The options are those of `POST /predict`, such as `coverage`, and add more columns.
        """
        import polars as pl

        from foldstack.client import frames

        if isinstance(frame, pl.LazyFrame):
            lazy: Any = self.predict(model, frame.collect(), **options).lazy()
            return lazy
        sent = frames.as_polars(frame)
        with self._scoring(model, frames.as_parquet(sent), ".parquet", options) as response:
            scored: Frame = frames.with_predictions(frame, sent, response.read())
        self._warn(json.loads(response.headers["Foldstack-Warnings"]))
        return scored

    def predict_file(
        self, model: str, file: FilePath, output: FilePath, /, **options: Any
    ) -> ScoredFileBody:
        """Stream a file to the service, and its rows with their predictions to `output`."""
        file, output = Path(file), Path(output)
        if (suffix := output.suffix.lower()) not in FORMATS:
            raise ClientError(f"The output's name must end in {' or '.join(FORMATS)}.")
        if output.exists() and file.exists() and output.samefile(file):
            raise ClientError(
                f"'{output}' is the file to score; choose another name for the output."
            )
        with (
            transfers.replacing(output) as written,
            self._scoring(model, file, suffix, options) as response,
        ):
            written.writelines(response.iter_bytes())
        warnings = json.loads(response.headers["Foldstack-Warnings"])
        self._warn(warnings)
        model_id = response.headers["Foldstack-Model"]
        return {"model": model_id, "output": str(output), "warnings": warnings}

    @contextmanager
    def _scoring(
        self, model: str, data: Any, suffix: str, options: dict[str, Any]
    ) -> Iterator[httpx.Response]:
        query, headers = {"model": model, **options}, {"Accept": FORMATS[suffix]}
        with (
            transfers.sending(data, self._display, "Scoring") as body,
            self.http.stream("POST", "/predict", query, content=body, headers=headers) as response,
        ):
            if "Foldstack-Model" not in response.headers:
                raise ClientError("The response did not come from a model; check FOLDSTACK_URL.")
            yield response
