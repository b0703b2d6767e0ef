"""The size limits of entries, files, paths, drives and a session's context."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Limits:
    entry_chars: int = 2_000
    file_bytes: int = 1 << 20
    path_bytes: int = 1_024
    path_levels: int = 16
    drive_files: int = 10_000
    drive_bytes: int = 64 << 20
    context_bytes: int = 25_000
    # Memory goes by lines more than by bytes. These count the lines of notes, and not those of other files.
    note_lines: int = 100_000  # also the most that one write may remove, unless they are all of one note
    drive_lines: int = 500_000
    org_drive_bytes: int = 0  # the limit that the drive's organization has, or 0

    @property
    def most_bytes(self) -> int:
        """The size that a drive's files may grow to."""
        return min(self.drive_bytes, self.org_drive_bytes or self.drive_bytes)

    def within(self, org_drive_bytes: int | None) -> "Limits":
        return replace(self, org_drive_bytes=org_drive_bytes) if org_drive_bytes else self
