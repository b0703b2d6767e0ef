"""The size limits of entries, files, paths, drives and a session's context."""

from dataclasses import dataclass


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
