"""What is stored of a drive's dreams."""

from memrepo_dreaming.journal.journal import DreamRecord, Journal, Lease
from memrepo_dreaming.journal.redact import DreamRedactor, report_without_sessions, sessions_quoted_in
from memrepo_dreaming.journal.reports import Outcome, Report
from memrepo_dreaming.journal.store import BUCKET, DreamStore

__all__ = [
    "BUCKET",
    "DreamRecord",
    "DreamRedactor",
    "DreamStore",
    "Journal",
    "Lease",
    "Outcome",
    "Report",
    "report_without_sessions",
    "sessions_quoted_in",
]
