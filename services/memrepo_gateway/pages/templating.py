"""Renders a template, with a content security policy that lets the page load only our own files."""

from collections.abc import Mapping
from functools import cache
from uuid import uuid4

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from memrepo_gateway.pages import assets, labels
from memrepo_gateway.pages.render.diffs import diff_lines
from memrepo_gateway.pages.urls import root_of
from memrepo_gateway.settings import GatewaySettings

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors "
)


def show(request: Request, template: str, status: int, values: Mapping[str, object]) -> Response:
    settings: GatewaySettings = request.app.state.settings
    shared = {"static": f"{root_of(settings.public_url)}/static", "person": None, "notice": None, "bare": False}
    headers = {
        "Content-Security-Policy": _POLICY + (" ".join(settings.origins) or "'none'"),
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "X-Robots-Tag": "noindex",
    }
    page = _environment().get_template(template).render({**shared, **values})
    return HTMLResponse(page.encode(errors="replace"), status, headers)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"versioned": assets.versioned, "labels": labels, "fresh_key": lambda: uuid4().hex}
    environment.filters |= {"size": labels.size, "counted": labels.counted, "day": labels.day, "diff": diff_lines}
    return environment
