"""What sessions do: which drives are active and which notes are used, for dreams, and what is metered, for usage."""

from memrepo_gateway.activity.fingerprint_pages import PAGE_PREFIX
from memrepo_gateway.activity.meter import DAY, Meter, name_of
from memrepo_gateway.activity.note_use import NoteUseRecorder
from memrepo_gateway.activity.periods import Periods
from memrepo_gateway.activity.schedule import DreamSchedule
from memrepo_gateway.activity.uploads import Uploads

__all__ = [
    "DAY",
    "PAGE_PREFIX",
    "DreamSchedule",
    "Meter",
    "NoteUseRecorder",
    "Periods",
    "Uploads",
    "for_hosts",
    "name_of",
    "note_use",
    "schedule",
    "uploads",
]
