"""Takes a session's messages, if they may feed a dream, and removes them with the session."""

import asyncio
from datetime import UTC, datetime

from memrepo_contracts.policy import Decide
from memrepo_contracts.problems import Problem
from memrepo_gateway.http.container import Gateway
from memrepo_gateway.session_store.store import StoredSession, no_such_session
from memrepo_gateway.transcripts.messages import Messages, PlainMessage, TranscriptMessage, plain


async def accept(gateway: Gateway, session_id: str, body: Messages) -> int:
    chain = await gateway.sessions.require(session_id)
    session, actor = chain.session, chain.actor
    if session.reason or chain.orphaned:
        return 0
    try:
        await gateway.bus.ask(Decide(actor=actor, drive=session.drive, action="read"))
    except Problem as problem:
        if problem.code not in ("memory_off", "forbidden"):
            raise
        return 0
    await gateway.usage.reported(session, body.used)
    # What a session may not save itself, it may not save by way of a dream.
    if actor.access != "write" or not body.messages:
        return 0
    erasures = []
    for drive in (session.drive, *(mount.drive for mount in session.mounts)):
        usage = await gateway.usage.written(drive)
        erasures.append((drive, usage.erased, set(usage.fingerprints)))
    hears_others = chain.hears_others
    if hears_others:
        await _note_authors(gateway, session, body)

    def clean(message: TranscriptMessage) -> PlainMessage:
        def mask(text: str) -> str:
            for drive, at, erased in erasures:
                if (message.at or session.started_at).timestamp() < at:
                    text = gateway.eraser.fingerprints.without(drive, erased, text)
            return gateway.secret_scanner.mask(text)

        return plain(message, session.user, mask)._replace(unnamed=hears_others and message.author is None)

    messages = await asyncio.to_thread(lambda: list(map(clean, body.messages)))
    accepted = await gateway.transcripts.add(session, messages, datetime.fromtimestamp(gateway.clock(), UTC))
    if await gateway.sessions.find(session_id) is None:
        await gateway.transcripts.delete(session)
        raise no_such_session()
    gateway.counters.add(session_id, "messages", accepted)
    await gateway.schedule.mark(session.drive)
    return accepted


async def _note_authors(gateway: Gateway, session: StoredSession, body: Messages) -> None:
    named = {message.author for message in body.messages if message.role == "user"} - {None}
    seen = {"names_user": session.user in named, "names_others": bool(named - {session.user})}
    if news := {name: True for name, is_so in seen.items() if is_so and not getattr(session, name)}:
        await gateway.sessions.change(session.id, lambda old: old.model_copy(update=news))


async def delete(gateway: Gateway, session_id: str) -> None:
    session = (await gateway.sessions.require(session_id)).session
    # First, so that a failure leaves a session to delete again; and last, for messages that came meanwhile.
    await gateway.transcripts.delete(session)
    await gateway.sessions.delete(session_id)
    await gateway.transcripts.delete(session)
