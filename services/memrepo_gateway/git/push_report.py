"""Applies a push, and reports its outcome in the lines that git prints for the agent."""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice

from memrepo_contracts.cards import Card
from memrepo_contracts.drive import Push
from memrepo_contracts.ids import CONTROL
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import Caller
from memrepo_gateway.git import protocol
from memrepo_gateway.git.protocol import BRANCH, NO_COMMIT, Commands
from memrepo_gateway.http import DriveClient

_MAX_SHOWN = 20
_LINE_CHARS = 400
_ONLY_MAIN = "A drive has only the branch main, which cannot be deleted. Run `git push origin HEAD:main`."


async def push(drives: DriveClient, caller: Caller, drive: str, commands: Commands) -> bytes:
    """Send the push to the drive, and return git's response. Every ref but `main` is refused."""
    refusals = {ref: "only main" for ref, head in commands.heads.items() if ref != BRANCH or head == NO_COMMIT}
    if refusals and b"atomic" in commands.capabilities:
        refusals = dict.fromkeys(commands.heads, "only main")
    lines = [_ONLY_MAIN] if refusals else []
    if BRANCH in commands.heads.keys() - refusals:
        head, operation = commands.heads[BRANCH], caller.operation()
        async with drives.bus.staging.lend(drive, BytesIO(commands.pack)) as pack:
            card = await drives.ask(
                caller, Push(actor=caller.on_drive(drive), drive=drive, operation=operation, head=head, pack=pack)
            )
        lines += _card_lines(card)
    elif refusals:
        drives.counters.count_refusal(caller.actor.session, Problem("invalid", _ONLY_MAIN), is_write=True)
    return protocol.report(commands, refusals, _printable(lines))


def refuse(commands: Commands, problem: Problem) -> bytes:
    """Return git's response for a push that failed.

    The error goes in a normal report, because at this stage git does not show the body of an HTTP error.
    """
    opening = "Memory was not updated" if problem.is_refusal else "Push again"
    message = _printable([f"{opening} ({problem.code}). {problem.detail}"])
    return protocol.report(commands, dict.fromkeys(commands.heads, problem.code), message)


def _card_lines(card: Card) -> list[str]:
    entries = list(islice(_entries(card), _MAX_SHOWN + 1))
    return [
        f"Updated memory: {card.summary}" if card.changed else "Memory is unchanged.",
        *entries[:_MAX_SHOWN],
        *(["  and more"] if len(entries) > _MAX_SHOWN else []),
        *(f"Conflict in {one.path}: {one.detail}" for one in card.conflicts[:_MAX_SHOWN]),
        *(f"Warning ({one.code}): {one.detail}" for one in card.warnings),
        "Run `git pull --ff-only` to catch up.",
    ]


def _entries(card: Card) -> Iterator[str]:
    for file in card.files:
        yield f"  {file.path} ({file.status})"
        for sign, entries in (("+", file.added), ("-", file.removed), ("~", [one.after for one in file.revised])):
            yield from (f"    {sign} {entry.text[:_LINE_CHARS]}" for entry in entries)


def _printable(lines: list[str]) -> str:
    return "".join(f"{CONTROL.sub(' ', line)}\n" for line in lines)
