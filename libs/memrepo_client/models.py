"""The types of the client's responses. A `Literal` field may hold a value that only a newer server knows."""

from memrepo_client._api.events import CreatedWebhook, Event
from memrepo_client._api.sessions import AddedMessages
from memrepo_contracts.audit import AuditEntry
from memrepo_contracts.cards import Card, Entry, FileChange, Hit, Imported, OpenConflict, Reversal
from memrepo_contracts.dreams import Action, Dream
from memrepo_contracts.drive import FileContent, FileList, Hits, ListedProject, Project
from memrepo_contracts.erasure import Erased, ErasedSentence
from memrepo_contracts.events import FailedDelivery, Webhook
from memrepo_contracts.orgs import DayUsage, Dreaming, Models, OrgUsage
from memrepo_contracts.policy import Enterprise, Member, Org
from memrepo_contracts.sessions import (
    ChangedSession,
    ExplainedMessage,
    ExplainedMessages,
    GivenEntry,
    GuestMount,
    Mount,
    Opened,
    Recalled,
    RecalledEntry,
    RefusedRequest,
    Schedule,
    SessionActivity,
    SessionState,
    ViewerLink,
)
from memrepo_contracts.teams import ListedTeam, Team
from memrepo_contracts.users import OrgDeletion, SessionSummary, User

__all__ = [
    "Action", "AddedMessages", "AuditEntry", "Card", "ChangedSession", "CreatedWebhook", "DayUsage", "Dream",
    "Dreaming", "Enterprise", "Entry", "Erased", "ErasedSentence", "Event", "ExplainedMessage", "ExplainedMessages",
    "FailedDelivery", "FileChange", "FileContent", "FileList", "GivenEntry", "GuestMount", "Hit", "Hits", "Imported",
    "ListedProject", "ListedTeam", "Member", "Models", "Mount", "OpenConflict", "Opened", "Org", "OrgDeletion",
    "OrgUsage", "Project", "Recalled", "RecalledEntry", "RefusedRequest", "Reversal", "Schedule", "SessionActivity",
    "SessionState", "SessionSummary", "Team", "User", "ViewerLink", "Webhook",
]  # fmt: skip
