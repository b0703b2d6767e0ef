"""Completes the OpenAPI document that FastAPI writes, so that code generators make the right types from it."""

import json
from collections.abc import Iterator
from typing import Any

from memrepo_gateway.http.problems import MEDIA_TYPE, ProblemDocument

_SCHEMAS = "#/components/schemas/"
_EVENTS, _JSON = "text/event-stream", "application/json"
_BEARER = {"type": "http", "scheme": "bearer", "description": "A platform key, or a session or viewer token."}
_FAILURES = {
    "4XX": ("Refused", "Refused. Nothing has changed."),
    "5XX": ("Failed", "Failed. Send a save again with the same Idempotency-Key."),
}

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"description": about, "$ref": f"#/components/responses/{name}"}
    for status, (name, about) in _FAILURES.items()
}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    """Add authentication and errors to the document, in place, and return it. A second call changes nothing."""
    components, problem = document["components"], ProblemDocument.__name__
    document["security"] = [{"bearer": []}]
    components["securitySchemes"] = {"bearer": _BEARER}
    components["schemas"][problem] = ProblemDocument.model_json_schema(mode="serialization")
    components["responses"] = {
        name: {"description": about, "content": {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + problem}}}}
        for name, about in _FAILURES.values()
    }
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    for content in (operation["responses"].get("200", {}).get("content", {}) for operation in operations):
        # FastAPI files a response's model under JSON, whatever the route sends.
        if _EVENTS in content and _JSON in content:
            content[_EVENTS] = content.pop(_JSON)
    bodies = [operation.get("requestBody") for operation in operations]
    for schema in _reachable(bodies, components["schemas"], set()):
        for field in schema.get("properties", {}).values():
            _describe_default(field)
    return document


def _reachable(node: object, schemas: dict[str, Any], seen: set[str]) -> Iterator[dict[str, Any]]:
    """Yield each named schema that `node` refers to, directly or through others, once."""
    if isinstance(node, dict):
        yield from _reachable(list(node.values()), schemas, seen)
    elif isinstance(node, list):
        for item in node:
            yield from _reachable(item, schemas, seen)
    elif isinstance(node, str) and node.startswith(_SCHEMAS) and node not in seen:
        seen.add(node)
        schema = schemas[node.removeprefix(_SCHEMAS)]
        yield schema
        yield from _reachable(schema, schemas, seen)


def _describe_default(field: dict[str, Any]) -> None:
    """Move a request field's default into its description.

    Generators such as openapi-typescript take a field with a `default` to be always present. That holds in a response,
    but in a request it makes the caller send the field.
    """
    if (default := field.pop("default", None)) is not None:
        field["description"] = f"{field.get('description', '')} Default: `{json.dumps(default)}`.".lstrip()
