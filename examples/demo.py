"""Start a service on a free port, then upload, train and predict over HTTP.

`churn.csv` is synthetic: 1,000 customers drawn at random from a made-up rule.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

TABLE = Path(__file__).with_name("churn.csv")
CUSTOMER = {"tenure": 3, "plan": "basic", "monthly_fee": 24.5, "support_calls": 4, "autopay": False}


@contextmanager
def service() -> Iterator[httpx.Client]:
    with tempfile.TemporaryDirectory() as data_dir:
        command = [str(Path(sys.executable).with_name("foldstack")), "serve"]
        options = ["--host", "127.0.0.1", "--port", "0", "--data-dir", data_dir]
        env = {name: v for name, v in os.environ.items() if not name.startswith("FOLDSTACK_")}
        env["FOLDSTACK_LOG_LEVEL"] = "warning"
        with subprocess.Popen(command + options, stdout=subprocess.PIPE, env=env) as process:
            try:
                assert process.stdout
                [url] = re.findall(r"http://[\d.:]+", process.stdout.readline().decode())
                with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                    yield client
            finally:
                process.terminate()


def body(reply: httpx.Response) -> Any:
    if reply.is_error:
        sys.exit(reply.json()["detail"])
    return reply.json()


def main() -> None:
    print("Starting Foldstack. The very first start compiles its kernels, which takes a minute.")
    with service() as api:
        dataset = body(api.post("/datasets", files={"file": (TABLE.name, TABLE.read_bytes())}))
        print(f"\nUploaded {dataset['name']}: {dataset['rows']} rows.")

        request = {"dataset_id": dataset["id"], "target": "churned", "method": "blend"}
        job = body(api.post("/jobs", params={"wait": 590}, json=request | {"name": "churn"}))
        if job["status"] != "succeeded":
            sys.exit(f"The job is {job['status']}: {job['error']}")

        model = body(api.get("/models/churn"))
        print(f"\n{'Held-out scores':<18}{model['metric']:>8}{'weight':>8}")
        for member in model["members"]:
            print(f"{member['name']:<18}{member['score']:>8.3f}{member['weight']:>8.2f}")
        print(f"{'ensemble':<18}{model['score']:>8.3f}\n{'baseline':<18}{model['baseline']:>8.3f}")

        answer = body(api.post("/predict", json={"model": "churn", "rows": [CUSTOMER]}))
        [label], [chances] = answer["predictions"], answer["probabilities"]
        chance = chances[answer["classes"].index(label)]
        print(f"\nPrediction for {CUSTOMER}:\nchurned = {label}, with probability {chance:.2f}")


if __name__ == "__main__":
    main()
