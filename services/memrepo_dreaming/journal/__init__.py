"""What is stored of a drive's dreams."""

from memrepo_dreaming.journal.journal import DreamRecord, Journal, Lease
from memrepo_dreaming.journal.redact import card_without, report_without
from memrepo_dreaming.journal.reports import Outcome, Report
from memrepo_dreaming.journal.store import BUCKET, DreamStore

__all__ = [
    "BUCKET",
    "DreamRecord",
    "DreamStore",
    "Journal",
    "Lease",
    "Outcome",
    "Report",
    "card_without",
    "report_without",
]
