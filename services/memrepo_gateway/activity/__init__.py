"""What sessions do: which drives are active and which notes are used, for dreams, and what is metered, for usage."""

from memrepo_gateway.activity.meter import DAY, Meter, name_of
from memrepo_gateway.activity.note_usage import UsageRecorder
from memrepo_gateway.activity.periods import Periods
from memrepo_gateway.activity.schedule import DreamSchedule

__all__ = ["DAY", "DreamSchedule", "Meter", "Periods", "UsageRecorder", "name_of", "note_usage", "schedule"]
