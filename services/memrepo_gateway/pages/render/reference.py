"""Lays the OpenAPI document out as a page: its operations by tag, and then each named type."""

import json
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup

Schema = dict[str, Any]

_MARKDOWN = MarkdownIt("js-default")


class ApiField(NamedTuple):
    name: str
    type: Markup
    is_required: bool
    about: Markup


class ApiOperation(NamedTuple):
    method: str
    path: str
    about: Markup
    fields: list[ApiField]  # its parameters, and then its body
    answers: list[tuple[str, Markup]]


class ApiType(NamedTuple):
    name: str
    about: Markup
    fields: list[ApiField]


class ApiReference(NamedTuple):
    version: str
    about: Markup
    groups: dict[str, list[ApiOperation]]
    types: list[ApiType]


def reference_of(document: Schema) -> ApiReference:
    groups: dict[str, list[ApiOperation]] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups.setdefault(operation["tags"][0], []).append(_operation(method, path, operation))
    types = [
        ApiType(name, _about(one), _fields(one)) for name, one in sorted(document["components"]["schemas"].items())
    ]
    return ApiReference(document["info"]["version"], _about(document["info"]), groups, types)


def _operation(method: str, path: str, operation: Schema) -> ApiOperation:
    fields = [
        ApiField(f"{one['name']} ({one['in']})", _type(one["schema"]), one.get("required", False), _about(one))
        for one in operation.get("parameters", ())
    ]
    if body := operation.get("requestBody"):
        fields.append(ApiField("body", _content(body), body.get("required", False), _about(body)))
    answers = [(status, _content(one)) for status, one in operation["responses"].items() if status.isdigit()]
    return ApiOperation(method.upper(), path, _about(operation), fields, answers)


def _fields(schema: Schema) -> list[ApiField]:
    required = schema.get("required", ())
    return [
        ApiField(name, _type(one), name in required, _about(one)) for name, one in schema.get("properties", {}).items()
    ]


def _content(message: Schema) -> Markup:
    return Markup(" or ").join(
        _type(one["schema"]) if media == "application/json" else media
        for media, one in message.get("content", {}).items()
    )


def _type(schema: Schema) -> Markup:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return Markup('<a href="#{0}">{0}</a>').format(name)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return Markup(" or ").join(map(_type, options))
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return Markup(" or ").join(map(json.dumps, values))
    if "items" in schema:
        return Markup("[{}]").format(_type(schema["items"]))
    if isinstance(inner := schema.get("additionalProperties"), dict):
        return Markup("{{name: {}}}").format(_type(inner))
    return Markup.escape(schema.get("format") or schema.get("type", "any"))


def _about(node: Schema) -> Markup:
    return Markup(_MARKDOWN.renderInline(node.get("description", "")))
