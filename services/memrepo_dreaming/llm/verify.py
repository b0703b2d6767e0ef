"""Has checked actions judged in a call of its own, which sees their evidence and not the proposer's reasons."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from memrepo_dreaming.llm import prompts
from memrepo_dreaming.llm.answers import Ruling, Verdict, Verdicts
from memrepo_dreaming.llm.check import Checked
from memrepo_dreaming.llm.view import PromptView, quoted
from memrepo_dreaming.plan import InvalidAction, Item, UnwantedAction
from memrepo_dreaming.provider.errors import Overflow
from memrepo_dreaming.rules import Reason
from memrepo_notes.files import MEMORY

Ask = Callable[[str, str, str, type[Any]], Awaitable[Any]]

RULED_OUT = Reason("It is private or unwanted, or the organization's guidance rules it out.", "ruled_out")

_AT_ONCE = 60
_NEIGHBOURS = 3
_FAULTS: dict[Ruling, str] = {
    "untrue": Reason("The evidence does not bear it out.", "untrue"),
    "wrong_subject": Reason("It has the wrong subject, or none.", "wrong_subject"),
    "not_lasting": Reason("It is about one task or occasion.", "one_off"),
    "wrong_scope": Reason("It would reach the wrong sessions.", "wrong_scope"),
    "unwanted": Reason("It is private, or the user does not want it kept.", "unwanted"),
    "loses": Reason("It would lose something that still holds.", "loses"),
    "needless": Reason("It would not improve memory.", "needless"),
}


class Rejected(InvalidAction):
    """The verifier's refusal. Its `finding` is the model's own sentence, which may quote the evidence."""

    def __init__(self, fault: str, finding: str) -> None:
        super().__init__(fault)
        self.finding = finding


async def verify(actions: Sequence[Checked], view: PromptView, ask: Ask) -> list[InvalidAction | None]:
    """Return why each action is refused, or None for one that is accepted. No verdict is a refusal."""
    if not actions:
        return []
    try:
        if len(actions) > _AT_ONCE:
            raise Overflow
        answer: Verdicts = await ask("verify", prompts.VERIFY, _prompt(actions, view), Verdicts)
    except Overflow:
        if len(actions) == 1:
            raise
        half = len(actions) // 2
        return await verify(actions[:half], view, ask) + await verify(actions[half:], view, ask)
    results: dict[str, InvalidAction | None] = {}
    # Of two verdicts on one action, a refusal counts.
    for one in sorted(answer.verdicts, key=lambda one: one.verdict != "accept"):
        results[one.action.strip()] = _refusal(one, has_guidance=bool(view.plan.inputs.guidance))
    return [results.get(f"a{at}", InvalidAction("The model did not confirm it.")) for at in range(1, len(actions) + 1)]


def _refusal(verdict: Verdict, *, has_guidance: bool) -> InvalidAction | None:
    if verdict.verdict == "accept":
        return None
    if verdict.verdict == "unwanted":
        return UnwantedAction(RULED_OUT if has_guidance else _FAULTS["unwanted"])
    return Rejected(_FAULTS[verdict.verdict], verdict.finding)


def _prompt(actions: Sequence[Checked], view: PromptView) -> str:
    notes = {MEMORY, *(item.path for one in actions for item in (*one.items, *one.because_of))}
    notes.update(path for one in actions for path in (one.note, one.proposal.from_note) if path)
    cited = {citation.message.strip() for one in actions for citation in one.proposal.evidence}
    cases = "\n".join(f"a{at}: {_case(one, view)}" for at, one in enumerate(actions, 1))
    return f"{view.prompt(notes, view.around(cited, _NEIGHBOURS))}\n<actions>\n{cases}</actions>\n"


def _case(action: Checked, view: PromptView) -> str:
    proposal, text = action.proposal, quoted(action.text)
    note = action.note or (action.items[0].path if action.items else "")
    place = (
        quoted(note)
        + (f" under {quoted(action.section)}" if action.section else "")
        + f" (read by {view.readers(note)})"
    )
    what, entries = {
        "add": (f"Add {text} to {place}.", "It replaces"),
        "revise": (f"Reword an entry as {text}, in {place}.", "It was"),
        "merge": (f"Merge entries into {text}, in {place}.", "It replaces"),
        "remove": ("Remove from memory.", "It removes"),
        "forget": ("Remove from memory, as the user is said to have asked.", "It removes"),
        "move": (f"Move entries to {place}.", "It moves"),
        "merge_note": (f"Put all of the note {quoted(proposal.from_note or '')} into {place}.", "It moves"),
        "describe": (f"Have the index describe {quoted(note)} as {text}.", "It is about"),
        "flag": ("Ask the user to choose between entries that are said to contradict each other.", "One is"),
    }[proposal.kind]
    lines = [what, *(f"{entries}: {_entry(item)}" for item in action.items)]
    lines += [f"Because of this entry, which stays: {_entry(item)}" for item in action.because_of]
    lines += [f"Evidence: {one.message.strip()} {quoted(one.quote)}" for one in proposal.evidence]
    return "\n  ".join(lines) + "\n"


def _entry(item: Item) -> str:
    text = f"{item.text}\n{item.entry.block.details}".rstrip()
    return f"{quoted(text)} (in {item.path}, added {item.added or 'on an unknown day'})"
