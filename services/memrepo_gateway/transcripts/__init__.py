"""Sessions' messages, from their intake to the dream that reads them. Start with `intake.py`."""

from memrepo_gateway.transcripts.bus_handlers import DreamInputHandlers
from memrepo_gateway.transcripts.fingerprints import Fingerprints
from memrepo_gateway.transcripts.intake import TranscriptIntake
from memrepo_gateway.transcripts.messages import Messages, Moment
from memrepo_gateway.transcripts.records import whole_messages
from memrepo_gateway.transcripts.scrubber import Scrubber
from memrepo_gateway.transcripts.store import STREAM, TranscriptStore, subjects_of

__all__ = [
    "STREAM",
    "DreamInputHandlers",
    "Fingerprints",
    "Messages",
    "Moment",
    "Scrubber",
    "TranscriptIntake",
    "TranscriptStore",
    "subjects_of",
    "whole_messages",
]
