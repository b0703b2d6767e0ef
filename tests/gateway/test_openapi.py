"""The OpenAPI document gives code generators the right types. `make test-typescript` compiles against them."""

import re

import pytest

from tests.support.platform import ok


@pytest.fixture
def served(platform):
    return platform.http.get("/openapi.json")


def test_a_requests_field_states_its_default_in_words_and_a_responses_field_keeps_it(served):
    schemas = ok(served)["components"]["schemas"]
    # `Write` is reached only through a list of a union.
    for name, field, default in [("OpenSession", "backfill", "false"), ("Write", "encoding", '"utf-8"')]:
        described = schemas[name]["properties"][field]
        assert "default" not in described
        assert described["description"] == f"Default: `{default}`."
    assert schemas["Opened"]["properties"]["mounts"]["default"] == []


def test_every_reference_leads_somewhere(served):
    references = set(re.findall(r'"#/components/(\w+)/([^"]+)"', served.text))
    components = ok(served)["components"]
    assert {("responses", "Refused"), ("schemas", "ProblemDocument")} <= references
    assert [name for kind, name in references if name not in components[kind]] == []


def test_the_document_is_the_same_each_time(platform, served):
    assert platform.http.get("/openapi.json").text == served.text


def test_an_imports_body_is_bytes_and_not_a_string(served):
    content = ok(served)["paths"]["/v1/drives/{drive}/import"]["post"]["requestBody"]["content"]
    assert content["application/zip"]["schema"] == {"contentMediaType": "application/zip"}


def test_events_are_a_stream_and_not_json(served):
    content = ok(served)["paths"]["/v1/events"]["get"]["responses"]["200"]["content"]
    assert content == {"text/event-stream": {"schema": {"$ref": "#/components/schemas/CloudEvent"}}}
