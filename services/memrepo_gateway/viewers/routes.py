"""The route that creates viewer tokens and sign-in links."""

from datetime import UTC, datetime
from typing import Self

from pydantic import Field, model_validator

from memrepo_contracts.ids import DriveId, PlatformId, drive_of, is_team
from memrepo_contracts.messages import Body
from memrepo_contracts.policy import Role
from memrepo_contracts.problems import Problem
from memrepo_contracts.sessions import Page, ViewerLink
from memrepo_gateway.auth import LINK, VIEWER, AuditWriter, Authenticator, Language, Viewers, sign_in_url
from memrepo_gateway.http import ApiRequest, router

routes = router("Policy")


class NewViewer(Body):
    org: PlatformId
    user: PlatformId
    role: Role = "member"
    page: Page | None = Field(None, description="Where the URL opens: `files` for a member and `admin` for an admin.")
    card: str | None = Field(None, pattern="^[0-9a-f]{40}$", description="A revision. The URL opens on its card alone.")
    drive: DriveId | None = Field(None, description="Of the page or the card: a team's, or the person's own.")
    language: Language | None = Field(None, description="Such as `de`. If the pages lack it, the browser chooses.")

    @model_validator(mode="after")
    def _opens_somewhere(self) -> Self:
        if self.page and self.card:
            raise ValueError("has both 'page' and 'card'; give one")
        if self.page == "admin" and self.role == "member":
            raise ValueError("the page 'admin' needs an admin's 'role'")
        if not self.team_drive and self.drive not in (None, drive_of(self.org, self.user)):
            raise ValueError("'drive' must be a team's or this user's own")
        return self

    @property
    def team_drive(self) -> str | None:
        return self.drive if self.drive and is_team(self.drive) else None


@routes.post("/viewers", status_code=201)
async def create_viewer(call: ApiRequest, body: NewViewer) -> ViewerLink:
    """Creates a token for a person's own drive, and a URL that signs a browser in once. Both last an hour."""
    caller, viewers = await call.use(Authenticator).admit(call.caller, org=body.org), call.use(Viewers)
    # Every role reads its own drive, so a key without content may not create a viewer.
    actor = caller.as_platform()
    if body.role == "enterprise_admin" and caller.scope.org:
        raise Problem("forbidden", "This key is limited to an organization. Use its enterprise's key for this role.")
    grant = (await viewers.create(actor, body.org, body.user, body.role)).grant
    # The organization may have moved since the key was admitted to it.
    if grant.enterprise and caller.scope.enterprise not in (None, grant.enterprise):
        raise Problem("not_found", "The organization has left this key's enterprise. Use the key of its new one.")
    await call.use(AuditWriter).record(call.caller, "viewer.created", drive=grant.sub, change={"role": body.role})
    link = viewers.sign(LINK, grant)
    return ViewerLink(
        url=sign_in_url(call.public_url, grant.sub, link, body.card or body.page, body.team_drive, body.language),
        token=viewers.sign(VIEWER, grant),
        expires_at=datetime.fromtimestamp(grant.exp, UTC),
        drive=grant.sub,
    )
