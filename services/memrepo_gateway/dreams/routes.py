"""The routes that start, list and review a drive's dreams."""

from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

from pydantic import Field, field_validator

from memrepo_contracts.dreams import Dream, ListDreams, ReadDream, ReviewDream, StartDream
from memrepo_contracts.messages import Body
from memrepo_contracts.sessions import Dreams
from memrepo_gateway.activity import DreamSchedule, NoteUseRecorder
from memrepo_gateway.http import MAX_PAGE, ApiRequest, Cursor, Limit, router
from memrepo_gateway.transcripts import EvidenceQuoter

routes = router("Dreams")


class DreamNow(Body):
    review: bool = Field(False, description="Hold the plan until it is approved.")


class ChosenActions(Body):
    actions: list[int] | None = Field(
        None,
        fail_fast=True,
        description="The `number` of each action to save, with all that it `needs`. The rest is discarded.",
    )

    @field_validator("actions")
    @classmethod
    def _chooses_something(cls, actions: list[int] | None) -> list[int] | None:
        if not actions:
            raise ValueError("must name at least one action. To approve none, discard the dream")
        return actions


@routes.post("/drives/{drive}/dreams", status_code=202)
async def dream_now(call: ApiRequest, drive: str, body: DreamNow | None = None) -> Dream:
    """Queues a dream over every message that has been accepted and not yet read, unless dreaming is off."""
    actor = call.caller.as_owner(drive)
    await call.use(NoteUseRecorder).flush(drive)
    return await call.ask(
        StartDream(actor=actor, drive=drive, dream=uuid4().hex[:20], review=bool(body and body.review))
    )


@routes.get("/drives/{drive}/dreams")
async def list_dreams(call: ApiRequest, drive: str, limit: Limit = 100, cursor: Cursor = None) -> Dreams:
    """Returns the recent dreams, newest first, and when the next is due."""
    page = await call.ask(
        ListDreams(actor=call.caller.as_owner(drive), drive=drive, limit=min(limit, MAX_PAGE), cursor=cursor)
    )
    await call.use(EvidenceQuoter).add_quotes(call.caller, drive, page.dreams)
    # Only a viewer gets this far while memory is off. The drive may be marked as due, and no dream would run.
    if call.caller.viewer and not call.caller.viewer.person.member.enabled:
        return Dreams(**dict(page), next_at=None, waiting_for="memory_on")
    if page.mode == "off":
        return Dreams(**dict(page), next_at=None, waiting_for="dreaming_on")
    if page.awaits_review:
        return Dreams(**dict(page), next_at=None, waiting_for="review")
    await call.use(NoteUseRecorder).flush(drive)
    due = await call.use(DreamSchedule).next_at(drive)
    return Dreams(
        **dict(page), next_at=datetime.fromtimestamp(due, UTC) if due else None, waiting_for=None if due else "activity"
    )


@routes.get("/drives/{drive}/dreams/{dream}")
async def read_dream(call: ApiRequest, drive: str, dream: str) -> Dream:
    """Returns a dream, with the reason for each of its actions and the words that it rests on."""
    return await _quoted(call, ReadDream(actor=call.caller.as_owner(drive), drive=drive, dream=dream))


@routes.post("/drives/{drive}/dreams/{dream}/approve")
async def approve_dream(call: ApiRequest, drive: str, dream: str, body: ChosenActions | None = None) -> Dream:
    """Saves a held dream, or the chosen `actions` of it, without those that sessions have overtaken."""
    return await review(call, drive, dream, "approve", body.actions if body else None)


@routes.post("/drives/{drive}/dreams/{dream}/discard")
async def discard_dream(call: ApiRequest, drive: str, dream: str) -> Dream:
    """Drops a held dream. No scheduled dream does what it proposed."""
    return await review(call, drive, dream, "discard")


@routes.post("/drives/{drive}/dreams/{dream}/undo")
async def undo_dream(call: ApiRequest, drive: str, dream: str) -> Dream:
    """Takes back an applied dream, merged with what came after it. No later dream does the same again."""
    return await review(call, drive, dream, "undo")


async def review(
    call: ApiRequest,
    drive: str,
    dream: str,
    verdict: Literal["approve", "discard", "undo"],
    actions: list[int] | None = None,
) -> Dream:
    actor = call.caller.as_owner(drive)
    return await _quoted(call, ReviewDream(actor=actor, drive=drive, dream=dream, verdict=verdict, actions=actions))


async def _quoted(call: ApiRequest, request: ReadDream | ReviewDream) -> Dream:
    dream = await call.ask(request)
    await call.use(EvidenceQuoter).add_quotes(call.caller, request.drive, [dream])
    return dream
