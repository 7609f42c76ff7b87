import re

import pytest

from tests.app.harness import refused


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "JSON body"),
        (b'{"target": ', "not valid JSON"),
        (b'{"target": "\xff"}', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[1]", "JSON object"),
        (b'{"target": "y"}', "'dataset_id' is required"),
        (b'{"target": "y", "datset_id": "a"}', "'datset_id' is not a known field"),
        (b'{"target": "y", "dataset_id": "a", "time_limit": NaN}', "time_limit"),
        (b'{"target": "y", "dataset_id": "\\ud800"}', "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_gets_one_sentence(api, body, words):
    refused(api.http.post("/jobs", content=body), 422, words)


def test_what_does_not_exist_is_named(api):
    refused(api.http.get("/nowhere"), 404, "/nowhere")
    refused(api.http.put("/jobs"), 405, "PUT")
    refused(api.submit({"id": "ghost"}), 404, "dataset", "ghost")
    for path in ("/jobs/ghost", "/jobs/ghost/events", "/datasets/ghost/rows"):
        refused(api.http.get(path), 404, "ghost")


def test_openapi_declares_the_one_error_form_everywhere(api):
    document = api.get("/openapi.json")
    for path, operations in document["paths"].items():
        for operation in operations.values():
            assert list(operation["responses"]["422"]["content"]) == ["application/problem+json"], (
                path
            )
    used = re.findall(r"#/components/schemas/([\w.-]+)", str(document))
    assert set(used) <= set(document["components"]["schemas"])
