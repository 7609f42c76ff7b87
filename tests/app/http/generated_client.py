"""Use a client that openapi-python-client generated. It runs in the Python that has that tool."""

import io
import json
import sys

from generated import AuthenticatedClient, models
from generated.api.datasets import upload_dataset
from generated.api.jobs import delete_job, list_jobs, submit_job
from generated.api.keys import create_key
from generated.api.models import (
    download_model,
    evaluate_model,
    get_model,
    import_model,
    list_models,
    retrain_model,
)
from generated.api.predictions import invoke, predict, row_schema
from generated.types import File

url, key, table, rows = sys.argv[1:]
client = AuthenticatedClient(url, token=key)


def call(endpoint, *path, **options):
    response = endpoint.sync_detailed(*path, client=client, **options)
    assert response.status_code < 300, (endpoint.__name__, response.content)
    return response.parsed


def file(content=None):
    return File(io.BytesIO(content or table.encode()), "table.csv")


call(upload_dataset, body=file())
dataset = call(upload_dataset, body=models.UploadDatasetFilesBody(file()))
trained = {"dataset_id": dataset.id, "target": "churned", "name": "generated"}
job = call(submit_job, body=models.JobRequest(**trained, time_limit=2), wait=250)
for method, fields in {
    "bagging": {"learner": models.Tree(), "n_members": 3},
    "blend": {"members": [models.Linear(), models.Bagged(n_members=2)]},
}.items():
    request = models.JobRequest(**trained, method=models.JobRequestMethod(method), **fields)
    assert call(submit_job, body=request, wait=250).model_id
again = call(retrain_model, "generated@2", body=models.RetrainRequest(dataset.id), wait=250)
call(delete_job, again.id)
call(list_jobs)
call(list_models)
call(create_key, body=models.KeyRequest("generated", models.KeyRequestRole.READ))
call(evaluate_model, "generated", body=models.EvaluationRequest(dataset.id))
call(import_model, name="copied", body=file(call(download_model, "generated").payload.read()))

records = json.loads(rows)
request = models.PredictionRequest.from_dict({"model": "generated", "rows": records})
request.coverage = 0.8
frame = models.Invocation.from_dict({"dataframe_records": records})
found = {
    "model": call(get_model, "generated").id == job.model_id,
    "rows": call(predict, body=request).predictions,
    "invoked": call(invoke, "generated", body=frame).predictions,
    "file": len(call(predict, body=file(), model="generated").predictions),
    "columns": call(row_schema, "generated")["required"],
}
print(json.dumps(found))
