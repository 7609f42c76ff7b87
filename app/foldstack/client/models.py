"""The client's methods for listing, measuring, promoting and moving models."""

from typing import Any

from foldstack.client import transfers
from foldstack.client.bodies import EvaluationBody, ListedModelBody, ModelBody, PageBody
from foldstack.client.connection import route
from foldstack.client.datasets import DatasetMethods
from foldstack.client.transfers import FilePath


class ModelMethods(DatasetMethods):
    def models(
        self, name: str | None = None, limit: int = 100, offset: int = 0
    ) -> PageBody[ListedModelBody]:
        return self.http.get("/models", name=name, limit=limit, offset=offset)

    def model(self, model: str) -> ModelBody:
        return self.http.get(route("models", model))

    def schema(self, model: str) -> dict[str, Any]:
        """Return a JSON Schema of the model's rows."""
        return self.http.get(route("models", model, "schema"))

    def promote(self, model: str, force: bool = False) -> ModelBody:
        """Make a version the live one."""
        return self.http.post(route("models", model, "promote"), force=force)

    def evaluate(self, model: str, data: Any, /, **fields: Any) -> EvaluationBody:
        """Measure a model on labelled rows. The service does not keep a frame or a file."""
        path = route("models", self.model(model)["id"], "evaluate")
        with self.uploaded(data, keep=False) as dataset:
            evaluation = self.http.post(path, fields | {"dataset_id": dataset["id"]})
        del evaluation["dataset_id"]
        return evaluation

    def effects(self, model: str, column: str) -> dict[str, Any]:
        """Return the mean prediction for each of some values of one column."""
        return self.http.get(route("models", model, "effects"), column=column)

    def download(self, model: str, output: FilePath) -> None:
        """Save a model's file."""
        with (
            transfers.replacing(output) as written,
            self.http.stream("GET", route("models", model, "download"), {}) as response,
        ):
            written.writelines(response.iter_bytes())

    def import_model(
        self, file: FilePath, name: str, promote: bool = False, force: bool = False
    ) -> ModelBody:
        """Add a model's file as the next version of a name."""
        query = {"name": name, "promote": promote, "force": force}
        with transfers.sending(file, self._display, "Checking") as body:
            return self.http.request("POST", "/models", query, content=body)

    def delete_model(self, model: str) -> None:
        """Delete one version."""
        self.http.delete(route("models", model))
