"""The `dream` command."""

import re
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memrepo_cli.commands.common import Call, command
from memrepo_cli.output import cards, progress, screen
from memrepo_client import MemrepoError

if TYPE_CHECKING:
    from memrepo_client import Drive
    from memrepo_client.models import Dream

Action = Literal["now", "list", "show", "approve", "discard", "undo"]

_NUMBERS = re.compile(r" *[0-9]{1,9} *(?:, *[0-9]{1,9} *)*")


@command
def dream(
    call: Call,
    action: Annotated[Action, typer.Argument()] = "now",
    id: Annotated[str | None, typer.Argument(help="The dream; for show, the newest by default.")] = None,
    review: Annotated[bool, typer.Option("--review", help="Hold the new dream until it is approved.")] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the new dream to finish.")] = True,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="For list.")] = 20,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="0,2", help="For approve: the numbers of the actions. The rest is discarded."),
    ] = None,
) -> None:
    """Tidy the notes and learn from transcripts now, or list, show, approve, discard or undo dreams."""
    if id and action in ("now", "list"):
        raise MemrepoError("not_configured", f"`dream {action}` takes no id. See `memrepo dream --help`.")
    chosen = ",".join(only) if only else None
    if chosen is not None and not (action == "approve" and _NUMBERS.fullmatch(chosen)):
        raise MemrepoError("not_configured", "--only takes actions' numbers, as in `dream approve ID --only 0,2`.")
    drive = call.notes(as_platform=True)
    if action == "now":
        found = drive.start_dream(review=review)
        found = _wait_for(drive, found) if wait else found
    elif action == "list":
        return _list(call, drive, limit)
    elif action == "show":
        newest = drive.get_dream(id) if id else next(drive.dreams(page_size=1), None)
        if newest is None:
            raise MemrepoError("not_found", "The drive has had no dream. Start one with `memrepo dream`.")
        found = newest
    elif id and action == "approve":
        found = drive.approve_dream(id, actions=map(int, chosen.split(",")) if chosen else None)
    elif id:
        found = {"discard": drive.discard_dream, "undo": drive.undo_dream}[action](id)
    else:
        raise MemrepoError("not_configured", f"Name the dream to {action}. `memrepo dream list` has the ids.")
    call.answer(found, cards.dream)
    if action == "now" and found.status == "failed":
        raise MemrepoError("dream_failed", f"The dream failed. {found.error}")
    return None


def _wait_for(drive: "Drive", dream: "Dream") -> "Dream":
    with progress.spinner(f"Dream {dream.id}") as stage:
        while dream.status in ("queued", "running"):
            stage(dream.status)
            dream = drive.get_dream(dream.id, wait=1)
    return dream


def _list(call: Call, drive: "Drive", limit: int) -> None:
    dreams, schedule = list(islice(drive.dreams(page_size=limit), limit)), drive.dream_schedule()
    if call.json:
        print(screen.as_json({"dreams": dreams, **schedule.model_dump(mode="json")}))
        return
    rows = ((one.id, cards.when(one.started_at), cards.status(one), one.trigger, len(one.actions)) for one in dreams)
    screen.table(("ID", "TIME", "STATUS", "TRIGGER", "ACTIONS"), rows, empty="The drive has had no dream.")
    due = schedule.next_at
    screen.hint(f"The next is due at {cards.when(due)}." if due else f"The next waits for {schedule.waiting_for}.")
