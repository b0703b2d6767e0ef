"""Checks a proposal for all that code can decide, and resolves its labels. A refusal says what would put it right."""

import posixpath
from dataclasses import dataclass, replace

from memrepo_dreaming import rules
from memrepo_dreaming.llm import evidence
from memrepo_dreaming.llm.answers import Citation, Proposal
from memrepo_dreaming.llm.view import PromptView
from memrepo_dreaming.plan import OFF_THE_RECORD, Cited, Exclusions, InvalidAction, Item, Plan, checks, taking
from memrepo_dreaming.rules import Reason
from memrepo_notes.files import MEMORY
from memrepo_notes.projects import ids as project_ids
from memrepo_notes.projects import is_archived
from memrepo_notes.text import words

_WRITES_TEXT = ("add", "revise", "merge", "describe")
_MAX_ENTRIES = 200
# Coding agents load these from a checkout by their names, and each reads only its own.
_READ_BY_NAME = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "copilot-instructions.md")
_STILL_GENERAL = Reason(
    f"What holds in one project does not replace or remove an entry of {MEMORY}, which every project is given. "
    "Unless it is about the person, it goes in that project's note and the entry stays.",
    "wrong_scope",
)


@dataclass(frozen=True)
class Checked:
    proposal: Proposal
    text: str
    note: str | None
    section: str | None
    items: list[Item]
    because_of: list[Item]
    cited: list[Cited]


def check(proposal: Proposal, view: PromptView, exclusions: Exclusions) -> Checked:
    """Raise `InvalidAction` unless the proposal is well formed, rests on its evidence, and stays in its project."""
    plan, kind = view.plan, proposal.kind
    cited = [cite(citation, view) for citation in proposal.evidence]
    items, because_of = _entries(proposal.entries, view), _entries(proposal.because_of, view)
    _check_shape(proposal, items, because_of, cited)
    text = checks.checked_text(proposal.text or "", plan.inputs.limits, plan.scanner) if kind in _WRITES_TEXT else ""
    note = proposal.note.strip().removeprefix("[[").removesuffix("]]") if proposal.note else None
    if kind == "add" and not note:
        note = plan.scope(cited[-1].episode.project).path or MEMORY
    has_note = note and kind in ("add", "merge", "move", "merge_note", "describe")
    note, section = plan.place(note, proposal.section or None) if note and has_note else (None, None)
    checked = Checked(proposal, text, note, section, items, because_of, cited)
    if cited:
        _check_speakers(checked)
    plan.check_not_declined(cited, taking(items) if kind not in ("move", "flag") else ())
    if text and cited:
        exclusions.check(text, [citation.quote for citation in proposal.evidence], cited)
    if text and kind != "describe":
        _check_text(checked, view)
    _check_dates(checked)
    _check_projects(checked, view)
    _check_general_entries(checked, plan)
    _check_instruction_files(checked)
    return checked


def cite(citation: Citation, view: PromptView) -> Cited:
    cited = view.messages.get(citation.message.strip())
    if cited is None or not evidence.holds(cited.said.text, citation.quote):
        raise InvalidAction("A quote is not in the message that it is cited from.")
    if cited.episode.session in view.plan.off_the_record:
        raise checks.UnwantedAction(OFF_THE_RECORD)
    return replace(cited, quote=citation.quote)


def _entries(labels: list[str], view: PromptView) -> list[Item]:
    wanted = list(dict.fromkeys(label.strip() for label in labels))
    if len(wanted) > _MAX_ENTRIES or not all(label in view.entries for label in wanted):
        raise InvalidAction("It names an entry that was not shown, or too many at once.")
    return [view.entries[label] for label in wanted]


def _check_shape(proposal: Proposal, items: list[Item], because_of: list[Item], cited: list[Cited]) -> None:
    needs = {
        "add": (bool(cited), "evidence"),
        "revise": (len(items) == 1 and bool(cited or because_of), "one entry, and evidence or because_of"),
        "merge": (len(items) > 1, "two or more entries"),
        "remove": (bool(items), "entries"),
        "forget": (bool(items) and any(one.said.role == "user" for one in cited), "entries, and the user's request"),
        "move": (bool(items and proposal.note), "entries and a note"),
        "merge_note": (bool(proposal.note) and proposal.from_note not in (None, MEMORY, proposal.note), "two notes"),
        "describe": (proposal.note not in (None, "", MEMORY), f"a note other than {MEMORY}"),
        "flag": (len({item.entry.key for item in items}) > 1, "two or more entries that differ"),
    }
    is_whole, what = needs[proposal.kind]
    if not is_whole:
        raise InvalidAction(f"An action of the kind '{proposal.kind}' needs {what}.")
    if not {item.ref for item in items}.isdisjoint(item.ref for item in because_of):
        raise InvalidAction("An entry cannot be the reason for its own change.")


def _check_speakers(checked: Checked) -> None:
    pairs = zip(checked.cited, checked.proposal.evidence, strict=True)
    if not any(evidence.holds(evidence.own_text(cited), citation.quote) for cited, citation in pairs):
        raise InvalidAction(
            "It rests only on a tool, a page, quoted text or another person, and not on the user or the agent."
        )


def _check_text(checked: Checked, view: PromptView) -> None:
    entries = [f"{item.path} {item.text} {item.entry.block.details}" for item in (*checked.items, *checked.because_of)]
    episodes = {cited.episode for cited in checked.cited}
    near = [one for one in view.messages.values() if one.episode in episodes]
    own = [*entries, *map(evidence.own_text, near), *(episode.project or "" for episode in episodes)]
    evidence.check_details(checked.text, own, (one.said.text for one in near))
    others = [one.said.text for one in near if evidence.own_text(one) != one.said.text]
    evidence.check_not_planted(checked.text, [*entries, *map(evidence.own_text, checked.cited)], own, others)


def _check_dates(checked: Checked) -> None:
    """What takes an entry's place must not be known to be the older of the two."""
    newer = [*(cited.when for cited in checked.cited), *(item.taught for item in checked.because_of)]
    if checked.proposal.kind in ("add", "revise", "remove", "forget") and newer:
        for item in checked.items:
            if all(item.taught.is_after(span) for span in newer):
                raise InvalidAction("An entry is never replaced or removed on the strength of something older.")


def _check_projects(checked: Checked, view: PromptView) -> None:
    plan, proposal = view.plan, checked.proposal
    if proposal.kind == "merge_note" and (proposal.from_note not in view.notes or proposal.from_note in view.cut):
        raise InvalidAction("Only a note that was shown whole can be merged or renamed.")
    origins = [proposal.from_note] if proposal.kind == "merge_note" and proposal.from_note else []
    origins += [item.path for item in checked.items]
    if proposal.kind == "flag" and len(set(map(plan.project_of, origins))) > 1:
        raise InvalidAction("What holds in one project does not contradict what holds elsewhere.")
    target = checked.note or (origins[0] if proposal.kind in ("merge", "revise") else None)
    projects = {cited.episode.project for cited in checked.cited} - {None}
    # A project's note may still be in the archive when its sessions teach something again.
    if target and is_archived(target) and not any(plan.scope(project).is_own(target) for project in projects):
        raise InvalidAction("Nothing is written to the archive.")
    for project in projects:
        if any(plan.scope(project).is_foreign(path) for path in (*origins, *filter(None, [target]))):
            raise InvalidAction("What was said in one project cannot change another project's note.")
    owners = {plan.project_of(path) for path in origins} - {None}
    home = plan.project_of(target) if target else None
    if target and (home or proposal.kind != "add") and not owners <= {home}:
        raise InvalidAction("A project's entries stay in that project's notes.")
    reasons = {plan.project_of(item.path) for item in checked.because_of} - {None}
    if (owners and not reasons <= owners) or (checked.text and reasons - {home}):
        raise InvalidAction("One project's entry is no reason to change what another project is given.")
    has_relative_link = (item for item in checked.items if "](" in item.entry.block.raw and checked.note)
    if any(posixpath.dirname(item.path) != posixpath.dirname(target or "") for item in has_relative_link):
        raise InvalidAction("An entry with a relative link stays in its folder.")


def _check_general_entries(checked: Checked, plan: Plan) -> None:
    """An entry of MEMORY.md gives way to a project's fact only if it names that project.

    A fact is a project's if it is one of its entries, or was said to hold only there. A plain correction ("we dropped
    Maven") may show the entry to be out of date everywhere, which is the verifier's to judge.
    """
    if checked.proposal.kind not in ("add", "revise", "merge", "remove"):
        return
    projects = {plan.project_of(item.path) for item in (*checked.items, *checked.because_of)}
    if all(map(_is_limited_to_its_project, checked.cited)):
        projects |= {cited.episode.project for cited in checked.cited}
    for item in checked.items:
        if item.path == MEMORY and not all(_names(item, project) for project in projects if project):
            raise InvalidAction(_STILL_GENERAL)


def _check_instruction_files(checked: Checked) -> None:
    """An entry does not leave such a file on the ground that another note has it, or could."""
    kind = checked.proposal.kind
    origins = {checked.proposal.from_note or ""} if kind == "merge_note" else {item.path for item in checked.items}
    if kind == "remove":
        twins = {item.entry.key for item in checked.because_of}
        left = {item.path for item in checked.items if item.entry.key in twins} - {it.path for it in checked.because_of}
    elif kind in ("merge", "move", "merge_note"):
        left = origins - {checked.note or checked.items[0].path}
    else:
        return
    if any(posixpath.basename(path) in _READ_BY_NAME for path in left):
        raise InvalidAction("An agent reads that file by its name, so it keeps its entries, also those that repeat.")


def _is_limited_to_its_project(cited: Cited) -> bool:
    quoted = (one.text for one in rules.sentences(cited.said.text) if evidence.holds(one.text, cited.quote))
    return rules.is_about_one_project(next(quoted, cited.quote))


def _names(item: Item, project: str) -> bool:
    """Return whether an entry or its heading has the last part of the project's id, such as `web` of `acme/web`."""
    name = set(words(" ".join(project_ids.known_as(project)[-1:])))
    return bool(name) and name <= item.titles.union(words(item.text))
