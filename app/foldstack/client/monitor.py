"""The client's methods for watching a live model, and for comparing it with another."""

from collections.abc import Mapping
from datetime import date
from typing import Any, TypedDict

from foldstack.client import transfers
from foldstack.client.bodies import DatasetBody, NoticeBody
from foldstack.client.connection import route
from foldstack.client.datasets import DatasetMethods


class MonitorBody(TypedDict):
    model: str
    since: str
    until: str
    rows: int
    columns: list[dict[str, Any]]
    predictions: dict[str, Any]
    days: list[dict[str, Any]]
    outcomes: dict[str, Any]
    warnings: list[NoticeBody]


class ReceiptBody(TypedDict):
    added: int
    repeated: int
    corrected: int
    unknown: int
    unknown_ids: list[str]
    warnings: list[NoticeBody]


class ComparisonBody(TypedDict):
    model: str
    against: str
    metric: str
    higher_is_better: bool
    rows: int
    score: float | None
    against_score: float | None
    difference: float | None
    difference_interval: list[float] | None
    verdict: str
    warnings: list[NoticeBody]


class MonitorMethods(DatasetMethods):
    def monitor(
        self, model: str, days: int | None = None, until: date | str | None = None
    ) -> MonitorBody:
        """Return the drift of the rows that a version served, and its score on their outcomes."""
        path = route("models", model, "monitor")
        return self.http.get(path, days=days, until=until and str(until))

    def outcomes(self, name: str, data: Any, /, **options: Any) -> ReceiptBody:
        """Send what really happened, as a frame or a file, or as a dict from ids to values.

        The options are `id_column`, `actual_column` and the upload's.
        """
        path = route("models", name, "outcomes")
        receipt: ReceiptBody
        if isinstance(data, Mapping) and options.get("id_column", "id") not in data:
            pairs = [{"id": id_, "actual": actual} for id_, actual in data.items()]
            receipt = self.http.post(path, {"outcomes": pairs})
        else:
            with transfers.sending(data, self._display, "Joining") as body:
                receipt = self.http.request("POST", path, options, content=body)
        self._warn(receipt["warnings"])
        return receipt

    def outcomes_dataset(self, name: str, dataset_name: str | None = None) -> DatasetBody:
        """Make a dataset of the rows whose outcomes have arrived."""
        return self.http.post(route("models", name, "outcomes/dataset"), {"name": dataset_name})

    def compare(self, model: str, against: str, data: Any, /, **options: Any) -> ComparisonBody:
        """Score two versions on the rows that neither trained on. The options are the upload's."""
        # A wrong name needs no upload.
        first, second = (self.http.get(route("models", each))["id"] for each in (model, against))
        with self.uploaded(data, keep=False, **options) as dataset:
            body = {"against": second, "dataset_id": dataset["id"]}
            comparison = self.http.post(route("models", first, "compare"), body)
        del comparison["dataset_id"]
        return comparison
