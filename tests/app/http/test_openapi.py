"""Schemathesis sends what the OpenAPI document allows, and what it forbids, to a real service."""

import subprocess
import sys
from pathlib import Path

from tests.app.harness import Service
from tests.app.samples import customers

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)
# Real records, so that requests get past the 404. Nothing waits for a job that the run starts.
CONFIGURATION = """
[parameters]
"path.ref" = "churn"
"path.name" = "churn"
"path.version" = "1"
"path.job_id" = "{job_id}"
"path.dataset_id" = "{dataset_id}"
"query.model" = "churn"
"query.wait" = 0
"""


def test_no_server_error_and_no_reply_outside_its_schema(tmp_path):
    with Service(tmp_path / "data", max_queued_jobs=2) as service:
        model = service.train(customers(), "churned", name="churn", method="bagging", n_members=3)
        (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(**model))
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{service.url}/openapi.json",
            f"--checks={','.join(CHECKS)}",
            "--phases=examples,fuzzing",
            "--max-examples=15",
            "--seed=0",
            "--generation-database=none",
            "--suppress-health-check=all",
            "--request-timeout=120",
            "--max-redirects=0",
            "--no-shrink",
        ]
        for part in ("--exclude-method=DELETE", "--include-method=DELETE"):
            environment = service.env | {"no_proxy": "*"}
            run = subprocess.run(
                [*command, part], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert run.returncode == 0, run.stdout + run.stderr
        assert '"path":"/v2/models/churn/infer"' in service.log()
