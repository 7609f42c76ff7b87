"""Use MLflow's own scoring client. It runs in the Python that has MLflow."""

import json
import sys

import pandas as pd
from mlflow.pyfunc.scoring_server.client import ScoringServerClient

host, port, rows = sys.argv[1:]
client = ScoringServerClient(host, port)
client.wait_server_ready()
frame = pd.DataFrame(json.loads(rows))
found = {
    "version": client.get_version(),
    "frame": client.invoke(frame).get_predictions()[0].tolist(),
    "columns": client.invoke({name: frame[name].to_numpy() for name in frame})["predictions"],
    "sets": len(client.invoke(frame, params={"coverage": 0.8})["sets"]),
}
print(json.dumps(found))
