"""The client's methods for datasets."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from foldstack.client import transfers
from foldstack.client.base import BaseClient
from foldstack.client.bodies import DatasetBody, PageBody
from foldstack.client.connection import route
from foldstack.client.errors import ClientError, Refused


def _is_dataset_id(data: Any) -> bool:
    is_text = isinstance(data, str | Path)
    return is_text and bool(re.fullmatch("[0-9a-f]{32}", str(data))) and not Path(data).exists()


class DatasetMethods(BaseClient):
    def upload(self, data: Any, name: str | None = None, **options: Any) -> DatasetBody:
        """Make a dataset of a frame or a file. The options are the upload's, such as `sheet`."""
        query = {"name": name or transfers.name_of(data), **options}
        with transfers.sending(data, self._display, "Reading") as body:
            return self.http.request("POST", "/datasets", query, content=body)

    @contextmanager
    def uploaded(self, data: Any, keep: bool = True, **options: Any) -> Iterator[DatasetBody]:
        """Yield the data as a dataset, uploading it unless it is one or the id of one.

        The upload is deleted if the service refuses a request of the block, and unless `keep`.
        """
        if isinstance(data, Mapping) and isinstance(data.get("id"), str):
            yield cast(DatasetBody, data)
            return
        if _is_dataset_id(data):
            yield self.dataset(str(data))
            return
        dataset = self.upload(data, **options)
        if keep:
            self._warn(dataset["warnings"])
        try:
            yield dataset
        except Refused:
            with suppress(ClientError):  # The user needs to see the refusal, not this error.
                self.delete_dataset(dataset["id"])
            raise
        if not keep:
            self.delete_dataset(dataset["id"])

    def combine(self, *data: Any, name: str | None = None, **options: Any) -> DatasetBody:
        """Make one dataset of several datasets, frames or files. The options are the upload's."""
        with ExitStack() as stack:
            parts = [stack.enter_context(self.uploaded(each, False, **options)) for each in data]
            for given, part in zip(data, parts, strict=True):
                if given is not part:
                    self._warn(part["warnings"])
            body = {"dataset_ids": [part["id"] for part in parts], "name": name}
            return self.http.post("/datasets/combine", body)

    def datasets(self, limit: int = 100, offset: int = 0) -> PageBody[DatasetBody]:
        return self.http.get("/datasets", limit=limit, offset=offset)

    def dataset(self, dataset_id: str) -> DatasetBody:
        return self.http.get(route("datasets", dataset_id))

    def delete_dataset(self, dataset_id: str) -> None:
        self.http.delete(route("datasets", dataset_id))
