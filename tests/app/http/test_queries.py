import re

from tests.app.harness import refused


def test_every_route_refuses_an_unknown_query_option(api):
    for path, operations in api.get("/openapi.json")["paths"].items():
        query = {"shape": "x"} | ({"model": "m"} if path == "/predict" else {})
        for method in operations:
            response = api.http.request(method, re.sub(r"\{\w+\}", "1", path), params=query)
            refused(response, 422, "'shape'")


def test_a_path_parameter_is_no_query_option(api):
    refused(api.http.get("/models/a?ref=b"), 422, "'ref'")
