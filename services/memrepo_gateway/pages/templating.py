"""Renders a template, with a content security policy that lets the page load only our own files."""

from collections.abc import Mapping
from functools import cache
from uuid import uuid4

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from memrepo_gateway.pages import assets, audit_labels, labels, language, reason_labels, revert_labels
from memrepo_gateway.pages.render.conflicts import still_open
from memrepo_gateway.pages.render.diffs import diff_lines
from memrepo_gateway.pages.urls import PREFIX, root_of
from memrepo_gateway.settings import GatewaySettings

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors "
)


def show(request: Request, template: str, status: int, values: Mapping[str, object]) -> Response:
    settings: GatewaySettings = request.app.state.settings
    root = root_of(settings.public_url)
    shared = {
        "site": root.removesuffix(PREFIX),
        "static": f"{root}/static",
        "person": None,
        "notice": None,
        "outcome": None,
        "bare": False,
    }
    headers = {
        "Content-Security-Policy": _POLICY + (" ".join(settings.origins) or "'none'"),
        "Content-Language": language.current(),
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
        extensions=["jinja2.ext.i18n"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["ext.i18n.trimmed"] = True
    environment.newstyle_gettext = True  # type: ignore[attr-defined]
    environment.globals |= {
        # A message is our own HTML, and its values are escaped.
        "gettext": lambda message, **values: language._(Markup(message), **values),
        "ngettext": lambda one, many, count, /, **values: language.ngettext(Markup(one), many, count, **values),
        "language": language.current,
        "versioned": assets.versioned,
        "labels": labels,
        "still_open": still_open,
        "reason_labels": reason_labels,
        "revert_labels": revert_labels,
        "audit_labels": audit_labels,
        "fresh_key": lambda: uuid4().hex,
    }
    environment.filters |= {
        "size": language.size,
        "number": language.number,
        "day": language.day,
        "diff": diff_lines,
        "bdi": Markup("<bdi>{}</bdi>").format,
    }
    return environment
