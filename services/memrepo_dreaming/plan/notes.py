"""Actions on whole notes. Each settles the plan, since its steps build on each other."""

import posixpath

from memrepo_dreaming.plan import checks
from memrepo_dreaming.plan.checks import InvalidAction
from memrepo_dreaming.plan.index import index_lines_for
from memrepo_dreaming.plan.plan import Plan, Rationale, mark_of
from memrepo_dreaming.rules import Reason
from memrepo_notes.files import MEMORY, links, note_at
from memrepo_notes.markdown import HEADING, edit, plain
from memrepo_notes.save import Ref, Step, block_hashes, changes


def rename(plan: Plan, path: str, to: str, why: Rationale) -> None:
    to, _ = plan.place(to, None)
    step = Step(rename=(path, to), project=plan.project_of(to))
    plan.take("move", why, step, [mark_of("rename", path)])
    plan.settle()


def merge_into(plan: Plan, path: str, to: str, section: str | None, why: Rationale) -> None:
    """Move every line of a note into another, and then delete it. Links to it lead to the other from then on."""
    note = note_at(plan.files, path)
    assert note is not None
    if note.front or note.tail.strip():
        raise InvalidAction(
            "A note with front matter or an open code fence is not merged into another. Move its entries."
        )
    if "](" in note.text and posixpath.dirname(path) != posixpath.dirname(to):
        raise InvalidAction("A note with relative links is not merged into one in another folder.")
    marks, top = block_hashes(note), edit.top_section(note)
    # What stands under the title joins the other note's list. What has a heading of its own goes to its end.
    loose = [Ref(path, mark) for (number, at), mark in marks.items() if number <= top and at != HEADING]
    headed = [Ref(path, mark) for (number, _), mark in marks.items() if number > top]
    items = plan.items(path)
    for lines, under in ((loose, section), (headed, None)):
        if lines:
            plan.move([item for item in items if item.ref in set(lines)], to, under, why, lines)
            plan.settle()
    reason = Reason(f"All of '{path}' is now in '{to}'.", "note_merged", path=path, to=to)
    delete_if_empty(plan, path, Rationale(reason, why.by), links_to=to)


def delete_if_empty(plan: Plan, path: str, why: Rationale, links_to: str | None = None) -> None:
    note = note_at(plan.files, path)
    if path == MEMORY or note is None or note.front or note.tail.strip() or any(one.body for one in note.sections):
        return
    listed = tuple(ref for ref, block in index_lines_for(plan, path) if not block.details)
    step = Step(delete=(path, plan.files[path].id.hex()), remove=listed, links_to=links_to)
    plan.take("move", why, step, [mark_of("delete", path)])
    plan.settle()


def describe(plan: Plan, path: str, text: str, why: Rationale) -> None:
    """Set what the index says of a note that it links to."""
    text = checks.checked_text(text, plan.inputs.limits, plan.scanner)
    if len(text) > changes.DESCRIPTION_CHARS or links.may_hold(text):
        raise InvalidAction(f"A description has at most {changes.DESCRIPTION_CHARS} characters, and no link.")
    for ref, block in index_lines_for(plan, path)[:1]:
        if (new := links.with_description(block, text)).raw != block.raw:
            why = Rationale(
                Reason(f"The index now says of '{path}': {text}", "described", path=path, text=text), why.by
            )
            plan.take("index", why, Step(keep=ref, lines=plain(new.raw)), [mark_of("describe", path)])
            plan.settle()
