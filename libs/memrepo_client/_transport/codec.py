"""Encodes requests and decodes responses. Fields and values that a newer server adds are never an error."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from memrepo_client.errors import MemrepoError

Model = TypeVar("Model", bound=BaseModel)

# The error codes for statuses that a proxy, and not memrepo, responded with.
_PROXY_CODES = {413: "too_large", 429: "busy", 502: "unavailable", 503: "unavailable", 504: "unavailable"}


def route(*parts: str) -> str:
    """Return the API path made of these parts, each percent-encoded."""
    for part in parts:
        # These would be normalized away, and the request would reach another route.
        if part in ("", ".", ".."):
            raise MemrepoError("invalid", "An id, or a part of a path, is empty, '.' or '..'. Name another.")
    return "/v1/" + "/".join(quote(part, safe="", errors="surrogatepass") for part in parts)


def without_none(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def encode(body: object, *, lossy: bool = False) -> bytes:
    """Return the body as JSON.

    A lone surrogate is sent as an escape, which the server refuses. With `lossy` it is replaced by a question mark.
    """
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=_jsonable)
    return text.encode(errors="replace" if lossy else "backslashreplace")


def _jsonable(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def decode(model: type[Model], content: bytes) -> Model:
    """Parse a response into the model, accepting unknown values in its `Literal` fields."""
    with suppress(ValueError):
        try:
            return model.model_validate_json(content)
        except ValidationError as error:
            if all(fault["type"] == "literal_error" for fault in error.errors()):
                return cast(Model, _with_any_values(model, json.loads(content)))
    # Not chained to the validation error, which quotes the response and so perhaps a token.
    raise MemrepoError("bad_answer", f"The answer is not memrepo's {model.__name__}. Check the server's URL.")


def _with_any_values(kind: Any, value: Any) -> Any:
    """Build a value of type `kind` from parsed JSON, validating everything but `Literal` fields."""
    origin, parts = get_origin(kind), [part for part in get_args(kind) if part is not NoneType]
    if value is None or origin is Literal:
        return value
    if origin is list:
        return [_with_any_values(parts[0], item) for item in value]
    if origin in (Union, UnionType) and len(parts) == 1:
        return _with_any_values(parts[0], value)
    if origin is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items() if name in value}
        return kind.model_construct(**{name: _with_any_values(field, value[name]) for name, field in fields.items()})
    return _adapter(kind).validate_python(value)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def error_in(response: httpx.Response) -> MemrepoError:
    """Return the error that a failed response describes."""
    status = response.status_code
    try:
        problem = response.json()
        code, detail = str(problem["code"]), str(problem["detail"])
    except (ValueError, TypeError, KeyError):
        problem, code = {}, _PROXY_CODES.get(status, "bad_answer")
        detail = f"The answer is HTTP {status}, and not from memrepo. Check the server's URL and any proxy before it."
    return MemrepoError(
        code,
        detail,
        status=status,
        reason=problem.get("reason"),
        trace_id=problem.get("trace_id"),
        retry_after=_retry_after(response.headers.get("retry-after", "")),
    )


def _retry_after(header: str) -> float | None:
    """Return the seconds that a Retry-After header asks for, whether it holds a number or a date."""
    if header.isdecimal():
        return float(header)
    try:
        return max(0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None
