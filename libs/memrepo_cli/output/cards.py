"""Prints cards and dreams as readable text."""

from datetime import datetime
from typing import TYPE_CHECKING

from memrepo_cli.output.screen import one_line, say

if TYPE_CHECKING:
    from memrepo_client.models import Card, Dream, Entry

SHORT = 10
_UNDONE = {
    "all": "Its changes were undone. `memrepo diff {revision}` shows how.",
    "part": "Only a part was undone, which `memrepo diff {revision}` shows.",
    "nothing": "Undoing it changed nothing in the notes.",
}


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def card(card: "Card") -> None:
    say(f"{one_line(card.summary)} ({card.revision[:SHORT]})")
    for file in card.files:
        _entries(
            [*file.removed, *(pair.before for pair in file.revised)],
            [*file.added, *(pair.after for pair in file.revised)],
        )
    for kind, remarks in (("Conflict", card.conflicts), ("Warning", card.warnings)):
        for remark in remarks:
            say(f"{kind} in {remark.path}: {remark.detail}", "yellow")


def status(dream: "Dream") -> str:
    undone = dream.card.reverted.undone if dream.card and dream.card.reverted else "all"
    return dream.status + {"all": "", "part": " in part", "nothing": " to no effect"}[undone]


def dream(dream: "Dream") -> None:
    say(f"Dream {dream.id}: {status(dream)} ({when(dream.started_at)}, sessions read: {len(dream.sessions)})")
    is_held = dream.status == "held"
    for prefix, actions in (("", dream.actions), ("discarded ", dream.discarded), ("skipped ", dream.skipped)):
        for action in actions:
            say(f"{f'{action.number}. ' * is_held}{prefix}{action.kind}: {action.reason}", "cyan")
            _entries(action.before, action.after)
            for quote in filter(None, (one.quote for one in action.evidence)):
                say(f"  > {quote.role}: {one_line(quote.text)}")
            if is_held and action.needs:
                say(f"  needs {', '.join(map(str, action.needs))}", "yellow")
    if reversal := dream.card and dream.card.reverted:
        say(_UNDONE[reversal.undone].format(revision=reversal.revision[:SHORT]))
        for stayed in reversal.stayed:
            say(f"{stayed.path}: {one_line(stayed.detail)}", "yellow")
    for one in dream.left_out:
        say(f"left out: {one_line(one.text)} ({one_line(one.reason)})" if one.text else f"left out: {one.reason}")
    for remark in filter(None, (dream.error, dream.held_because)):
        say(remark, "yellow")
    if is_held:
        say(f"Go on with `memrepo dream approve {dream.id}` or `memrepo dream discard {dream.id}`.")
        if dream.actions[1:]:
            say("To approve some actions and discard the rest, add their numbers, as in `--only 0,2`.")


def _entries(before: list["Entry"], after: list["Entry"]) -> None:
    for entry in before:
        say(f"  - {entry.text}  ({entry.path})", "red")
    for entry in after:
        say(f"  + {entry.text}  ({entry.path}, {entry.id})", "green")
