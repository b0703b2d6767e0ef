"""Sessions' messages, from their intake to the dream that reads them. Start with `intake.py`."""

from memrepo_gateway.transcripts.bus_handlers import DreamInputHandlers
from memrepo_gateway.transcripts.entry_fingerprints import sentence_fingerprints
from memrepo_gateway.transcripts.erasure_screen import ErasureScreen
from memrepo_gateway.transcripts.fingerprints import import_keys, message_fingerprints, salt_of
from memrepo_gateway.transcripts.intake import TranscriptIntake
from memrepo_gateway.transcripts.messages import Messages, Moment
from memrepo_gateway.transcripts.quotes import EvidenceQuoter
from memrepo_gateway.transcripts.records import ExportedMessage, whole_messages
from memrepo_gateway.transcripts.redactor import MessageRedactor
from memrepo_gateway.transcripts.scrubber import Scrubber
from memrepo_gateway.transcripts.store import STREAM, TranscriptStore

__all__ = [
    "STREAM",
    "DreamInputHandlers",
    "ErasureScreen",
    "EvidenceQuoter",
    "ExportedMessage",
    "MessageRedactor",
    "Messages",
    "Moment",
    "Scrubber",
    "TranscriptIntake",
    "TranscriptStore",
    "import_keys",
    "message_fingerprints",
    "salt_of",
    "sentence_fingerprints",
    "whole_messages",
]
