"""Recognises an import that comes from Claude Code or mem0, and reads and checks its facts."""

import os
from dataclasses import dataclass
from typing import IO

from memrepo_contracts.drive import Import
from memrepo_contracts.problems import Problem
from memrepo_drive.credential_guard import CredentialGuard
from memrepo_drive.imports import bundle_reader
from memrepo_notes.erasure import ErasedFingerprints
from memrepo_notes.files import is_markdown
from memrepo_notes.imports import ArchiveMember, Fact, FoundFacts, claude_code, find_user_export, mem0, zip_reader
from memrepo_notes.limits import Limits

_ERASED = "Some of it was erased from the drive, and is left out. To restore it, save it explicitly."
# What any import says of a credential.
HIDDEN_NAME = "(a name that holds a credential)"
OR_SKIP = "Or import with on_secret=skip, which leaves it out."


@dataclass
class FactReader:
    request: Import
    archive: IO[bytes]
    limits: Limits
    guard: CredentialGuard
    erased: ErasedFingerprints
    max_bytes: int

    def read(self) -> FoundFacts | None:
        """Return the import's facts, or None if it is notes that are to be kept as they are."""
        request = self.request
        is_asked = request.format in ("claude-code", "mem0") or request.project or request.mem0_user
        found = None if request.format == "notes" or (request.prefix and not is_asked) else self._read()
        if is_asked and (found is None or request.prefix):
            raise Problem(
                "invalid",
                "'project', 'mem0_user' and these formats are for Claude Code's memory, a CLAUDE.md or a mem0 export, "
                "with no 'prefix'. To import notes or a bundle as they are, leave them out.",
            )
        if found is None:
            return None
        if not found.facts:
            why = next(iter(found.skipped.values()), "Check that it is the right file or folder.")
            raise Problem("invalid", f"The import has no memories to keep. {why}")
        found.facts = [fact for fact in found.facts if self._may_keep(fact, found.skipped)]
        return found

    def _read(self) -> FoundFacts | None:
        request, size = self.request, self.archive.seek(0, os.SEEK_END)
        self.archive.seek(0)
        start = self.archive.read(bundle_reader.MAX_HEADER_BYTES)
        is_markdown_asked = request.format == "claude-code" or bool(request.project)
        if bundle_reader.is_bundle(start):
            return None
        if not zip_reader.is_zip(start):
            members = [ArchiveMember("CLAUDE.md", size, lambda: data)]
            self._check_size(members)
            data = start + self.archive.read()
            if request.format == "mem0" or (request.format == "auto" and mem0.is_json(data)):
                return mem0.read(data, request.mem0_user, request.project)
            return self._from_claude_code(members) if is_markdown_asked else None
        members = zip_reader.members_of(self.archive, self.limits)
        if find_user_export(members):
            return None
        if backup := mem0.backup_in(members):
            self._check_size([backup])
            return mem0.read(backup.read(), request.mem0_user, request.project)
        self._check_size([one for one in members if is_markdown(one.name) or one.name.endswith(claude_code.MANIFEST)])
        if request.format != "mem0" and (is_markdown_asked or claude_code.is_memory(members)):
            return self._from_claude_code(members)
        return None

    def _from_claude_code(self, members: list[ArchiveMember]) -> FoundFacts:
        notes = [one for one in members if is_markdown(one.name) and not one.fault]
        if any(one.size > self.limits.file_bytes for one in notes):
            raise Problem("too_large", f"A file of the import is over {self.limits.file_bytes:,} bytes. Split it.")
        if sum(map(_lines_in, notes)) > self.limits.note_lines:
            raise Problem("too_large", f"The import has over {self.limits.note_lines:,} lines. Import less at a time.")
        return claude_code.read(members, self.request.project)

    def _check_size(self, members: list[ArchiveMember]) -> None:
        if sum(one.size for one in members) > self.max_bytes:
            raise Problem("too_large", f"The import is over {self.max_bytes:,} bytes unpacked. Import less at a time.")

    def _may_keep(self, fact: Fact, skipped: dict[str, str]) -> bool:
        """Return whether the fact is free of credentials and erased text. If not, note why in `skipped`."""
        around = "\n".join(filter(None, (fact.section, *(fact.topic or ()), *fact.owner)))
        where = HIDDEN_NAME
        try:
            self.guard.check_text(fact.origin, "A file's name")
            where = fact.origin
            self.guard.check_text(f"{fact.bullet}{around}", f"An entry from '{where}'")
        except Problem as problem:
            if not self.request.skip_secrets:
                raise Problem(problem.code, f"{problem.detail} {OR_SKIP}") from problem
            skipped[where] = problem.detail
            return False
        if self.request.marks and (
            self.erased.holds(fact.origin, b"", fact.bullet.encode()) or self.erased.found_in(around)
        ):
            skipped[fact.origin] = _ERASED
            return False
        return True


def _lines_in(member: ArchiveMember) -> int:
    return max(map(member.read().count, b"\r\n"))
