from datetime import UTC, datetime

from memrepo_contracts.answers import ViewerLink
from memrepo_contracts.ids import PlatformId
from memrepo_contracts.messages import Body
from memrepo_contracts.policy import Role
from memrepo_contracts.problems import Problem
from memrepo_gateway.core.credentials import LINK, VIEWER
from memrepo_gateway.http.calls import Call, router

routes = router("Policy")


class NewViewer(Body):
    org: PlatformId
    user: PlatformId
    role: Role = "member"


@routes.post("/viewers", status_code=201)
async def create_viewer(call: Call, body: NewViewer) -> ViewerLink:
    """A token for a person's own drive, and a URL that signs a browser in once. Both last an hour."""
    caller, viewers = await call.caller.within(org=body.org), call.gateway.viewers
    # Every role reads its own drive, so a key without content makes none.
    actor = caller.as_platform()
    if body.role == "enterprise_admin" and caller.scope.org:
        raise Problem("forbidden", "This key is limited to an organization. Use its enterprise's key for this role.")
    grant = await viewers.grant(actor, body.org, body.user, body.role)
    # The organization may have moved since the key was admitted to it.
    if grant.enterprise and caller.scope.enterprise not in (None, grant.enterprise):
        raise Problem("not_found", "The organization has left this key's enterprise. Use the key of its new one.")
    await caller.audit("viewer.created", drive=grant.sub)
    return ViewerLink(
        url=f"{call.public_url}/memory/enter?link={viewers.sign(LINK, grant)}",
        token=viewers.sign(VIEWER, grant),
        expires_at=datetime.fromtimestamp(grant.exp, UTC),
        drive=grant.sub,
    )
