"""Replays a bundle's first-parent history as a new drive's own commits, so that cards and reverts work on it.

An imported commit can claim anything. Its trailer only labels the change, which is worked out from the trees.
"""

import re
import sys
from collections import defaultdict
from dataclasses import replace

from memrepo_drive.git import CommitTrailer, commits, trees
from memrepo_drive.imports.beside_git import BesideGit, Repeat
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.push import IncomingCommits
from memrepo_notes.diff import ConflictRecord, KnownEdits, SaveRecord, summarise
from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, File, Files
from memrepo_notes.limits import Limits
from memrepo_notes.remarks import LEFTOVERS, Remark
from memrepo_notes.save import Saved, check_save
from memrepo_notes.text import normalised

_SUMMARY_CHARS = 2_000
_KEY = re.compile("[0-9a-f]{16}")


def replay(drive: OpenDrive, history: IncomingCommits, beside: BesideGit, now: float, max_ledger_bytes: int) -> None:
    """Make a commit for each first-parent commit of `history`, whose objects the drive must already have.

    This never refuses: a commit that a drive cannot hold is skipped, and its change comes with the next. Once the
    save records are over `max_ledger_bytes`, so are all but the last, since a small bundle can remove a large note and
    put it back any number of times.
    """
    repository = drive.repository
    conflicts, repeats = defaultdict[str, list[ConflictRecord]](list), defaultdict[str, list[Repeat]](list)
    for revision, relation, entries in beside.conflicts:
        conflicts[revision].append(ConflictRecord(relation, entries))
    for repeat in beside.repeats:
        repeats[repeat.revision].append(repeat)
    line = [history.head]
    while (parents := history.parents[line[-1]]) and parents[0] in history.parents:
        line.append(parents[0])

    def read(oid: bytes) -> bytes:
        return history.objects.read(oid, repository.objects)

    most = sys.maxsize
    limits = Limits(drive_files=most, drive_bytes=most, context_bytes=most, note_lines=most, drive_lines=most)
    done, latest, replayed = None, 0.0, dict[str, str]()
    for revision in reversed(line):
        if drive.ledger_bytes > max_ledger_bytes and revision != history.head:
            continue
        data, tip = read(bytes.fromhex(revision)), repository.tip
        tree, claim = commits.tree_and_parents(data)[0], commits.claimed_trailer(data)
        files, executables, touched = dict(repository.files), set(repository.executables), set()
        # Removals first, since a file may only have been renamed from NFD to NFC.
        for name, (_, item) in sorted(trees.differences(read, done, tree).items(), key=lambda one: bool(one[1][1])):
            touched.add(path := normalised("NFC", name))
            executables.discard(path)
            if item:
                files[path] = File(read(item[1]), like=files.get(path))
                executables |= {path} if item[0] == trees.EXECUTABLE else set()
            elif path != MEMORY:
                files.pop(path, None)
        if files[MEMORY].note is None:
            continue
        at = max(latest, min(now, claim.at if claim and claim.at >= 0 else commits.times_of(data)[1]))
        session, source = claim.session if claim else None, beside.by_revision.get(revision)
        save_record = SaveRecord(tip.trailer.serial + 1, tip.id, at, session, source=source)
        saved = Saved(files, touched, _known_edits(claim, repository.files, files) if claim else KnownEdits())
        try:
            result = check_save(repository.files, repository.size, saved, save_record, None, limits)
        except Refused:
            continue
        done, unchanged = tree, repeats.pop(revision, [])
        undoes = replayed.get(claim.undoes or "") if claim else None
        if result.paths or undoes or executables != repository.executables:
            trailer = commits.trailer_of(result, claim.actor if claim else "platform", tip.trailer.epoch)
            trailer.undoes, trailer.learned = undoes, commits.learned_in(result, claim.learned if claim else {})
            trailer.remarks = _leftovers(claim, files) if claim and undoes else []
            message = commits.summary_of(data, _SUMMARY_CHARS)
            repository.commit(
                files, result.paths, message or summarise(result.files), trailer, None, frozenset(executables)
            )
            record = _with_successors(result.record, beside, revision)
            is_repeat = unchanged and unchanged[0].made_commit
            drive.add_save_record(_repeating(record, unchanged.pop(0)) if is_repeat else record)
            latest, replayed[revision] = at, repository.tip.id
        # The records of saves that changed no file are filed under the commit before them.
        after = SaveRecord(repository.tip.trailer.serial, repository.tip.id, latest)
        for repeat in unchanged:
            drive.add_save_record(_repeating(replace(after, at=min(now, repeat.at), session=repeat.session), repeat))
        drive.add_save_record(replace(after, conflicts=tuple(conflicts.get(revision, ()))))


def _with_successors(record: SaveRecord, beside: BesideGit, revision: str) -> SaveRecord:
    """Add what the export says that the commit's removed entries were merged into, or replaced by."""
    return replace(record, absorbed=beside.absorbed.get(revision, {}), replaced=beside.replaced.get(revision, {}))


def _repeating(record: SaveRecord, repeat: Repeat) -> SaveRecord:
    return replace(record, source=repeat.source, seconded=repeat.seconded, repeated=repeat.repeated)


def _leftovers(claim: CommitTrailer, files: Files) -> list[Remark]:
    """Return what a revert claims to have left as it was, in our own words."""
    return [
        Remark(code, path, LEFTOVERS[code], key if key and _KEY.fullmatch(key) else None)
        for code, path, _, key in claim.remarks
        if code in LEFTOVERS and path in files
    ]


def _known_edits(claim: CommitTrailer, before: Files, after: Files) -> KnownEdits:
    """Return the revisions and moves that a trailer claims, without the moves that the files contradict."""
    origins = {to: old for old, to in claim.moves.items() if old in before and old not in after}
    return KnownEdits.of_commit(
        claim.revised, {old: to for to, old in origins.items() if to in after and to not in before}
    )
