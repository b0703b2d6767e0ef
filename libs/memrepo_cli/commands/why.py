"""The `why` command, which shows what one session was given, saved and refused, and what became of its messages."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.output import cards
from memrepo_cli.output.screen import one_line, say
from memrepo_client import MemrepoError
from memrepo_client.environment import setting

if TYPE_CHECKING:
    from memrepo_client import Memrepo
    from memrepo_client.models import ExplainedMessages, SessionActivity, SessionState

_SESSION_ID = re.compile("[a-z2-7]{38}")
_TEXT_CHARS = 300
_COLOURS = {"learned": "green", "known": "green", "left_out": "yellow", "waiting": "cyan"}


@command
def why(
    call: Call,
    session: Annotated[str, typer.Argument(help="A session's id, or with --org and --user your own id for it.")],
) -> None:
    """Explain one session: what it was given, what it saved or was refused, and what became of each message."""
    memrepo = call.connect()
    state = _find(call, memrepo, session)
    activity, transcript = memrepo.session_activity(state.session), memrepo.session_messages(state.session)
    saved = [] if activity.memory_off else list(memrepo.cards(state.session))[::-1]

    def show(_: object) -> None:
        _head(state, activity)
        _given(state, activity)
        say("\nSaved" if saved else "\nSaved: nothing" + " is shown" * bool(activity.memory_off))
        for card in saved:
            cards.card(card)
        say("\nRefused" if activity.refusals else "\nRefused: nothing")
        for refusal in activity.refusals:
            say(f"  {cards.when(refusal.at)}  {refusal.code}", "red")
        _messages(transcript)

    messages = {"messages": transcript.messages, "dropped": transcript.dropped}
    call.answer({"session": state, **dict(activity), "saved": saved, **messages}, show)


def _find(call: Call, memrepo: "Memrepo", name: str) -> "SessionState":
    org, user = call.org or setting("ORG"), call.user or setting("USER")
    if org and user and (found := next(iter(memrepo.user_sessions(org, user, external_id=name)), None)):
        return memrepo.get_session(found.session)
    if _SESSION_ID.fullmatch(name):
        return memrepo.get_session(name)
    if org and user:
        raise MemrepoError("not_found", "The user has no session with this external id. It may have expired.")
    raise MemrepoError("not_found", "This is no session's id. If it is your own id for one, add --org and --user.")


def _head(state: "SessionState", activity: "SessionActivity") -> None:
    say(f"Session {state.session} of {one_line(state.user)} in {one_line(state.org)}")
    facts = [f"started {cards.when(state.started_at)}", f"origin {state.origin}", f"access {state.access}"]
    facts += [f"project {one_line(state.project.id)}"] if state.project else []
    say("  " + ", ".join(facts + ["ended"] * state.ended))
    if state.reason:
        say(f"  Memory was off when it was last opened ({state.reason}).", "yellow")
    if activity.memory_off:
        say(f"  Memory is off now ({activity.memory_off}), so no entry, save or message is shown.", "yellow")


def _given(state: "SessionState", activity: "SessionActivity") -> None:
    from memrepo_contracts.ids import drive_of

    own = drive_of(state.org, state.user)
    say("\nGiven" if activity.given else "\nGiven: nothing" + " is shown" * bool(activity.hidden_drives))
    for entry in activity.given:
        place = one_line(entry.path) + ("" if entry.drive == own else f", in the drive {entry.drive}")
        say(f"  {entry.how:<8} {one_line(entry.text)}  ({place})")
    if activity.hidden_drives and not activity.memory_off:
        say(f"  Drives that cannot be read now: {activity.hidden_drives}.", "yellow")
    if activity.truncated:
        say("  Some of this session's entries or refusals are not listed.", "yellow")


def _messages(transcript: "ExplainedMessages") -> None:
    say(
        "\nMessages" if transcript.messages else f"\nMessages: none is {'shown' if transcript.memory_off else 'stored'}"
    )
    for message in transcript.messages:
        text = one_line(message.text)
        shortened = text[:_TEXT_CHARS] + "…" * (len(text) > _TEXT_CHARS)
        say(f"  {message.number} {message.role}: {shortened or '(no text is kept)'}")
        dream = f" (dream {message.dream})" if message.dream else ""
        say(f"      {message.outcome}: {one_line(message.reason)}{dream}", _COLOURS.get(message.outcome))
    if transcript.dropped:
        say(f"  Dropped, since memory was off or the session could not save: {transcript.dropped}.", "yellow")
