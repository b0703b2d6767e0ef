"""Viewer tokens, and the links that sign a browser in.

A token names its user by a hash and a generation, and the policy service is asked for that user on each request. So a
token stops working when its user or organization is deleted, and does not work for a later user with the same id. A
link is spent by a fenced append, so only one gateway accepts it, once.
"""

from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlencode
from uuid import uuid4

from pydantic import BaseModel, Field

from memrepo_contracts import ids
from memrepo_contracts.audit import RecordAuditEntry
from memrepo_contracts.messages import PLATFORM, Actor
from memrepo_contracts.policy import LookUpPerson, Person, Role, SetMember
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth.platform_keys import KeyScope
from memrepo_gateway.auth.tokens import LINK, VIEWER, WELCOME, TokenKind, Tokens
from memrepo_runtime.bus import Bus
from memrepo_runtime.service import Clock
from memrepo_runtime.storage import Fenced, Stream

ACTOR = Actor(kind="viewer")
SECONDS = 3_600
# The path under which the pages are served.
PAGES_PREFIX = "/memory"

Language = Annotated[str, Field(pattern="^[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,4}$")]

_STREAM, _SUBJECT = "MEMREPO_SPENT_LINKS", "memrepo.spent"


class Grant(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """The claims that a viewer token and its sign-in link share."""

    format: Literal[1] = 1
    sub: str  # the drive
    jti: str
    exp: int
    generation: str = Field(alias="life")
    role: Role
    enterprise: str | None = None  # the hashed id of an enterprise admin's enterprise
    language: str | None = None  # of the pages, in the token that a browser's cookie holds


@dataclass(frozen=True)
class Viewer:
    """A person who holds a valid viewer token."""

    grant: Grant
    person: Person

    @property
    def drive(self) -> str:
        return self.grant.sub

    @property
    def role(self) -> Role:
        """Return the role in effect.

        An enterprise admin governs only the enterprise that the token was made in, and only while their organization
        still belongs to it.
        """
        if self.grant.role != "enterprise_admin":
            return self.grant.role
        if self.grant.enterprise is None:
            return "org_admin"
        return "enterprise_admin" if self.grant.enterprise == _enterprise_key(self.person) else "member"

    @property
    def scope(self) -> KeyScope:
        if self.role == "enterprise_admin":
            return KeyScope(enterprise=self.grant.enterprise)
        return KeyScope(org=ids.split_drive(self.drive)[0])


@dataclass(frozen=True)
class Viewers:
    bus: Bus
    tokens: Tokens
    spent: Stream
    clock: Clock

    @classmethod
    async def open(cls, bus: Bus, tokens: Tokens, clock: Clock) -> "Viewers":
        # Twice as long as a link lasts, in case the gateways' clocks differ.
        return cls(bus, tokens, await bus.stores.stream(_STREAM, f"{_SUBJECT}.*", seconds=2 * SECONDS), clock)

    async def create(self, actor: Actor, org: str, user: str, role: Role) -> Viewer:
        """Return a new viewer for the user, and create the user if they are new."""
        person = None
        while person is None:
            # This waits for a deletion that is under way. One may also begin between the two requests.
            await self.bus.ask(SetMember(actor=actor, org=org, user=user))
            person = (await self.bus.ask(LookUpPerson(actor=actor, drive=ids.drive_of(org, user)))).person
        grant = Grant(
            sub=person.member.drive,
            jti=uuid4().hex[:16],
            exp=int(self.clock()) + SECONDS,
            generation=person.generation,
            role=role,
            enterprise=_enterprise_key(person) if role == "enterprise_admin" else None,
        )
        return Viewer(grant, person)

    def sign(self, kind: TokenKind, grant: Grant) -> str:
        return self.tokens.sign(kind, grant.model_dump(exclude_none=True))

    async def find(self, token: str, kind: TokenKind = VIEWER) -> Viewer:
        """Return the viewer that a token names. Raise a refusal if their user has been deleted since."""
        grant = Grant.model_validate(self.tokens.claims(kind, token))
        person = (await self.bus.ask(LookUpPerson(actor=ACTOR, drive=grant.sub))).person
        if person is None or person.generation != grant.generation:
            raise Problem("unauthenticated", "This token's user has been deleted. POST /v1/viewers makes a fresh one.")
        return Viewer(grant, person)

    async def spend(self, link: str) -> Viewer | None:
        """Use up a sign-in link and return its viewer. Return None if the link has been used before."""
        if link.startswith(WELCOME.prefix):
            return await self._welcome(link)
        viewer = await self.find(link, LINK)
        return viewer if await self._mark_spent(viewer.grant.jti) else None

    async def _welcome(self, link: str) -> Viewer | None:
        claims = self.tokens.claims(WELCOME, link)
        if not await self._mark_spent(claims["jti"]):
            return None
        viewer = await self.create(PLATFORM, claims["org"], claims["sub"], "member")
        org_key, drive = ids.org_key(claims["org"]), viewer.drive
        await self.bus.ask(
            RecordAuditEntry(
                actor=PLATFORM,
                org_key=org_key,
                kind="viewer.created",
                drive=drive,
                change={"role": "member"},
                operation=claims["jti"],
            )
        )
        return viewer

    async def _mark_spent(self, link_id: str) -> bool:
        try:
            await self.spent.append(f"{_SUBJECT}.{link_id}", b'{"format":1}', after=0)
        except Fenced:
            return False
        return True


def welcome_link(tokens: Tokens, org: str, user: str, now: float) -> str:
    """Return the link that `memrepo serve` prints. Making it needs no running service."""
    return tokens.sign(WELCOME, {"sub": user, "org": org, "jti": uuid4().hex[:16], "exp": int(now) + SECONDS})


def sign_in_url(
    public_url: str, drive: str, link: str, to: str | None = None, team: str | None = None, language: str | None = None
) -> str:
    """Return the URL that signs a browser in with the link, and then opens the page or the card named by `to`."""
    given = {"to": to, "team": team, "lang": language, "link": link}
    query = {name: value for name, value in given.items() if value is not None}
    return f"{public_url}{PAGES_PREFIX}/{ids.split_drive(drive)[1]}/enter?{urlencode(query)}"


def _enterprise_key(person: Person) -> str | None:
    return person.enterprise and ids.enterprise_key(person.enterprise)
