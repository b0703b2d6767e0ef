"""The pages that need no sign-in: the front page, and the API's reference. Neither loads anything from elsewhere."""

from functools import lru_cache

from fastapi import APIRouter, FastAPI, Request, Response

from memrepo_gateway.pages import language, templating
from memrepo_gateway.pages.render.reference import ApiReference, reference_of
from memrepo_gateway.pages.request import PublicRoute
from memrepo_gateway.pages.urls import PREFIX

routes = APIRouter(route_class=PublicRoute, include_in_schema=False)


@routes.get("/")
@routes.get(PREFIX)
@routes.get(f"{PREFIX}/")
async def show_front(request: Request) -> Response:
    return templating.show(request, "front.html", 200, {})


@routes.get("/docs")
async def show_reference(request: Request) -> Response:
    language.choose(language.SOURCE, "")
    return templating.show(request, "reference.html", 200, {"api": _reference(request.app)})


@lru_cache(1)
def _reference(api: FastAPI) -> ApiReference:
    return reference_of(api.openapi())
