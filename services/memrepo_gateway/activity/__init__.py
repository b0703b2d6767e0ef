"""What sessions do that a dream needs to know: which drives are active, and which notes are used."""

from memrepo_gateway.activity.note_usage import UsageRecorder
from memrepo_gateway.activity.periods import Periods
from memrepo_gateway.activity.schedule import DreamSchedule

__all__ = ["DreamSchedule", "Periods", "UsageRecorder", "note_usage", "schedule"]
