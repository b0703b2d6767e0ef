"""The Projects tab, which lists a drive's projects and shows what a session in each starts with."""

from typing import Annotated

from fastapi import Query, Response

from memrepo_contracts.ids import ProjectId
from memrepo_gateway.drives import checked_project, load_context
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.pages.request import PageRequest, router
from memrepo_gateway.pages.urls import OF_DRIVE
from memrepo_runtime.bus import Bus
from memrepo_runtime.secret_scan import SecretScanner

routes = router()


@routes.get(OF_DRIVE + "/projects")
async def show_projects(visit: PageRequest) -> Response:
    return visit.show("projects.html", projects=(await drives.list_projects(visit, visit.drive)).projects)


@routes.get(OF_DRIVE + "/projects/context")
async def show_context(visit: PageRequest, project: Annotated[ProjectId | None, Query()] = None) -> Response:
    """Load the context as an opening does. Since the actor only reads, no note is adopted, and none counts as used."""
    project = checked_project(project, visit.use(SecretScanner))
    actor = visit.actor.model_copy(update={"project": project, "access": "read"})
    return visit.show("project.html", loaded=await load_context(visit.use(Bus), actor, visit.drive))
