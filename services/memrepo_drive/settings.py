"""The drive service's settings. Each is read from the environment variable `MEMREPO_<NAME>`."""

from pathlib import Path

from pydantic import Field, PositiveInt

from memrepo_notes.limits import Limits
from memrepo_runtime.settings import RuntimeSettings

_DEFAULT = Limits()
SEARCH_MODEL, NO_SEARCH_MODEL = "Xenova/all-MiniLM-L6-v2", "off"


class DriveSettings(RuntimeSettings):
    cache_dir: Path | None = None
    # An instance that restarts under the same name takes its partitions back at once. Names must be unique.
    instance: str | None = None
    lease_seconds: float = Field(5, ge=0.5)

    max_open_drives: PositiveInt = 1_000
    max_memory_bytes: PositiveInt = 256 << 20
    max_cache_bytes: PositiveInt = 2 << 30
    max_cold_loads: PositiveInt = 3
    max_queued_requests: PositiveInt = 8_192
    snapshot_records: PositiveInt = 256
    search_model: str = SEARCH_MODEL  # a name at Hugging Face, a folder, or "off"

    max_entry_chars: PositiveInt = _DEFAULT.entry_chars
    max_file_bytes: PositiveInt = _DEFAULT.file_bytes
    max_path_bytes: PositiveInt = _DEFAULT.path_bytes
    max_path_levels: PositiveInt = _DEFAULT.path_levels
    max_drive_files: PositiveInt = _DEFAULT.drive_files
    max_drive_bytes: PositiveInt = _DEFAULT.drive_bytes
    max_note_lines: PositiveInt = _DEFAULT.note_lines
    max_drive_lines: PositiveInt = _DEFAULT.drive_lines
    max_push_bytes: PositiveInt = 64 << 20
    max_imported_history_bytes: PositiveInt = 128 << 20
    max_ledger_bytes: PositiveInt = 64 << 20
    max_context_bytes: int = Field(_DEFAULT.context_bytes, ge=300)
    max_saves_per_minute: PositiveInt = 6_000
    idempotency_seconds: PositiveInt = 86_400

    @property
    def limits(self) -> Limits:
        return Limits(
            self.max_entry_chars,
            self.max_file_bytes,
            self.max_path_bytes,
            self.max_path_levels,
            self.max_drive_files,
            self.max_drive_bytes,
            self.max_context_bytes,
            self.max_note_lines,
            self.max_drive_lines,
        )
