"""Moves the notes that nobody has needed into the archive, and back once they are used. Nothing is deleted."""

from contextlib import suppress
from math import inf

from memrepo_contracts.activity import note_key
from memrepo_dreaming.plan.checks import InvalidAction, checked_place
from memrepo_dreaming.plan.index import INDEX, index_lines_for, reachable
from memrepo_dreaming.plan.inputs import DreamInputs
from memrepo_dreaming.plan.plan import Plan, Rationale, mark_of
from memrepo_dreaming.rules import Reason
from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, Files, is_markdown, links, paths
from memrepo_notes.projects import ARCHIVE, DESCRIPTIONS, is_archived
from memrepo_notes.save import Step, archive

_DAY = 86_400
# Time away says nothing of a note, so a longer pause between two sessions counts as this long.
_LONGEST_PAUSE = 14 * _DAY


def archive_unused(plan: Plan) -> None:
    inputs = plan.inputs
    unused = {path for path in _unused_notes(inputs) if plan.files.get(path) is inputs.files[path]}
    if not unused:
        return
    # A note that a note in use refers to is part of that one. Only an index may name it and not keep it.
    in_use = {path for path in plan.files if not is_archived(path)} - unused
    unused -= reachable(plan.files, in_use, by_index=False)
    sentence = (
        f"No session has read, found or changed this note in {inputs.stale_days:g} days "
        f"and {inputs.stale_sessions} sessions. Search still finds it, and it comes back once it is used."
    )
    listed = {path: index_lines_for(plan, path) for path in unused}
    # Names seldom clash, and looking for one note's clash takes as long as looking for that of any.
    try:
        paths.check_room({ARCHIVE + path for path in unused}, plan.files)
        rivals: Files = {}
    except Refused:
        rivals = plan.files
    for path in sorted(unused):
        bare = tuple(ref for ref, block in listed[path] if block.text == links.link_to(path) and not block.details)
        described = tuple(ref for ref, _ in listed[path] if ref not in bare)
        with suppress(InvalidAction):
            checked_place(ARCHIVE + path, None, rivals, inputs.limits, plan.scanner)
            to, section = (DESCRIPTIONS, INDEX) if described else (None, None)
            rename, content = (path, ARCHIVE + path), plan.files[path].id.hex()
            step = Step(rename=rename, content=content, remove=bare, move=described, to=to, section=section)
            why = Rationale(Reason(sentence, "unused", path=path))
            plan.take("archive", why, step, [mark_of("archive", path)], unused=path)
    plan.settle()


def restore_used(plan: Plan) -> None:
    """Move used notes back, if a dream archived them. The user may have a folder of that name too."""
    inputs = plan.inputs
    archived: dict[str, float] = {}
    for commit in reversed(inputs.commits):
        touched = set(commit.paths)
        at = commit.at if commit.actor == "dream" else inf
        archived |= {path: at for path in touched if is_archived(path) and path.removeprefix(ARCHIVE) in touched}
    described = archive.descriptions(plan.files)
    for path in sorted(archived.keys() & plan.files.keys()):
        last, home = inputs.last_commits[path], path.removeprefix(ARCHIVE)
        used = max(inputs.note_use.notes.get(note_key(path), 0), 0 if last.actor == "dream" else last.at + 1)
        if used > archived[path]:
            with suppress(InvalidAction):
                plan.place(home, None)
                step = archive.step_back(path, home, described.get(path))
                why = Rationale(
                    Reason(f"'{home}' was used again, so it is back from the archive.", "used_again", path=home)
                )
                plan.take("move", why, step, [mark_of("restore", path)])
    plan.settle()


def _unused_notes(inputs: DreamInputs) -> set[str]:
    """Return those that were not used for both the set days and the set sessions. Writing to a note is a use of it."""
    before = min(_by_sessions(inputs), _by_days(inputs))
    written = {path: commit.at for path, commit in inputs.last_commits.items()}
    # The history that a dream reads is bounded. A note that is not in it is no younger than its oldest commit.
    oldest = inputs.commits[-1].at if inputs.commits else inf
    use = inputs.note_use
    return {
        path
        for path in inputs.files
        if path != MEMORY
        and is_markdown(path)
        and not is_archived(path)
        and not path.startswith(".")
        and max(written.get(path, oldest), use.notes.get(note_key(path), use.others), use.fetched) < before
    }


def _by_sessions(inputs: DreamInputs) -> float:
    use = inputs.note_use
    starts = [inf, *sorted((at for name, at in use.sessions.items() if not use.unseen.get(name)), reverse=True)]
    return starts[inputs.stale_sessions] if inputs.stale_sessions < len(starts) else -inf


def _by_days(inputs: DreamInputs) -> float:
    left, at = inputs.stale_days * _DAY, inputs.now
    for earlier in [*(day * _DAY for day in reversed(inputs.note_use.days) if day * _DAY < at), -inf]:
        counted = min(at - earlier, _LONGEST_PAUSE)
        if left <= counted:
            return at - left
        left, at = left - counted, earlier
    return -inf
