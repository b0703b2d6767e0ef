"""Authenticates page requests, and shows their errors as pages.

A page's route runs only for the user whom its URL names, and a POST only if it comes from that user's own form.
"""

from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from copy import copy
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode
from uuid import uuid4

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError

from memrepo_contracts import ids
from memrepo_contracts.problems import STATUS, Problem, no_such_drive
from memrepo_contracts.teams import ListedTeam
from memrepo_gateway.auth import FORM, Authenticator, Caller, Tokens, Viewer, Viewers
from memrepo_gateway.http import MAX_PAGE, ApiRequest, DriveLimiter, gateway_of, read_body
from memrepo_gateway.mounts import routes as teams
from memrepo_gateway.pages import cookies, failures, labels, language, outcomes, templating
from memrepo_gateway.pages.render.markdown import Renderer
from memrepo_gateway.pages.urls import PERSONAL, PREFIX, PageUrls, root_of
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.fairness import work_for

_MAX_FORM_BYTES = 64 << 10

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class PageRequest(ApiRequest):
    """A request from a signed-in viewer. It can be passed to the API's route functions like any `ApiRequest`."""

    viewer: Viewer
    fields: dict[str, str]
    teams: Sequence[ListedTeam] = ()  # those that the person is in

    @property
    def team(self) -> ListedTeam | None:
        """Return the team whose drive the URL names, or None for the user's own."""
        mount = self.path_params.get("mount")
        return next((team for team in self.teams if ids.split_drive(team.drive)[1] == mount), None)

    @property
    def urls(self) -> PageUrls:
        return urls_of(self).of(self.team.drive if self.team else None)

    @property
    def drive(self) -> str:
        """Return the id of the drive that the URL names. Raise `not_found` if the viewer is not in that team."""
        if self.path_params.get("mount", PERSONAL) != self.urls.mount:
            raise no_such_drive()
        return self.team.drive if self.team else self.viewer.drive

    def field(self, name: str) -> str:
        if name not in self.fields:
            raise Problem("invalid", "The form is incomplete.")
        return self.fields[name]

    async def within(self, **named: str) -> "PageRequest":
        """Return a copy of the request that is admitted to the named organization or enterprise."""
        admitted = copy(self)
        admitted.caller = await self.gateway.get(Authenticator).admit(self.caller, **named)
        return admitted

    def show(self, template: str, status: int = 200, /, **values: object) -> Response:
        """Render a template with `values`, and with the variables that every signed-in page has."""
        grant, team = self.viewer.grant, self.team
        shared = {
            "urls": self.urls,
            "person": self.viewer.person,
            "teams": self.teams,
            "team": team,
            "may_change": self.viewer.person.member.enabled and (team is None or team.access == "write"),
            "role": self.viewer.role,
            "form_token": self.gateway.get(Tokens).sign(FORM, {"sub": grant.sub, "exp": grant.exp}),
            "notice": labels.NOTICES.get(self.query_params.get("done", "")),
            "text": Renderer(self.urls, self.public_url),
            "outcome": (outcome := outcomes.received(self)),
            "here": self._address(),
            # With what a button names, it makes an idempotency key, so that a second press changes nothing.
            "page_key": uuid4().hex,
        }
        response = templating.show(self, template, status, shared | values)
        if outcome:
            outcomes.clear(response, self, self.urls.base)
        return response

    def _address(self) -> str:
        """Return the page's own address, without its notice."""
        query = urlencode([pair for pair in self.query_params.multi_items() if pair[0] != "done"])
        return self.urls.root + quote(self.scope["path"].removeprefix(PREFIX)) + (f"?{query}" if query else "")


def urls_of(request: Request) -> PageUrls:
    return PageUrls(root_of(request.app.state.settings.public_url), request.path_params["person"])


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303)


async def signed_in(request: Request) -> Viewer:
    """Return the viewer from the cookie. Raise `unauthenticated` unless that is the user whom the URL names."""
    token = cookies.token_in(request)
    viewer = await gateway_of(request).get(Viewers).find(token) if token else None
    if viewer is None or ids.split_drive(viewer.drive)[1] != request.path_params["person"]:
        raise Problem("unauthenticated", "Nobody is signed in.")
    return viewer


class PublicRoute(APIRoute):
    """A route that needs no sign-in, and shows its errors as a page."""

    def get_route_handler(self) -> Handler:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            language.choose(request.query_params.get("lang"), request.headers.get("accept-language", ""))
            try:
                return await self.run(handler, request)
            except _FAILURES as error:
                problem = _as_problem(error)
                return templating.show(
                    request, "failure.html", STATUS[problem.code], {"message": failures.message_of(problem)}
                )

        return handle

    async def run(self, handler: Handler, request: Request) -> Response:
        return await handler(request)


class _PageRoute(PublicRoute):
    """A route that requires a sign-in, checks the form of a POST, and passes its handler a `PageRequest`."""

    async def run(self, handler: Handler, request: Request) -> Response:
        visit = PageRequest(request.scope, request.receive)
        visit.gateway, visit.viewer = gateway_of(request), await signed_in(request)
        visit.caller = Caller.of_viewer(visit.viewer)
        language.choose(visit.viewer.grant.language, request.headers.get("accept-language", ""))
        work_for(visit.viewer.drive)
        try:
            if request.method == "POST":
                visit.fields = dict(parse_qsl((await read_body(request, _MAX_FORM_BYTES)).decode(errors="replace")))
                _check_form(visit)
            async with visit.use(DriveLimiter).on(visit.viewer.drive):
                if (person := visit.viewer.person).member.tab_visible and "mount" in request.path_params:
                    visit.teams = (await teams.list_memberships(visit, person.org, person.user, MAX_PAGE)).teams
                return await handler(visit)
        except _FAILURES as error:
            problem = _as_problem(error)
            is_embedded = self.path.endswith("/embed")
            return visit.show(
                "failure.html", STATUS[problem.code], message=failures.message_of(problem), bare=is_embedded
            )


def router(route_class: type[APIRoute] = _PageRoute) -> APIRouter:
    return APIRouter(prefix=f"{PREFIX}/{{person}}", route_class=route_class, include_in_schema=False)


def _check_form(visit: PageRequest) -> None:
    """Raise `forbidden` unless the POST is same-origin and has this viewer's CSRF token."""
    if visit.headers.get("sec-fetch-site", "same-origin") == "same-origin":
        with suppress(Problem):
            if visit.use(Tokens).claims(FORM, visit.fields.get("csrf", ""))["sub"] == visit.viewer.drive:
                return
    raise failures.PageProblem("forbidden", failures.STALE_FORM)


_FAILURES = (Problem, RequestValidationError, ValidationError, *OUTAGE)


def _as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, RequestValidationError | ValidationError):
        return Problem("invalid", "The address or the form is not valid.")
    return Problem("unavailable", "NATS did not answer. Try again shortly.")
