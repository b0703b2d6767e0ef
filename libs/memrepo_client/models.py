"""The types of the client's answers. A field that lists its values may hold another, from a later server."""

from memrepo_contracts.answers import Opened, Schedule, SessionState
from memrepo_contracts.cards import Card, Entry, FileChange, Hit
from memrepo_contracts.dreams import Action, Dream
from memrepo_contracts.drive import FileContent, FileList, Hits
from memrepo_contracts.policy import Enterprise, Member, Org

__all__ = [
    "Action", "Card", "Dream", "Enterprise", "Entry", "FileChange", "FileContent", "FileList", "Hit", "Hits",
    "Member", "Opened", "Org", "Schedule", "SessionState",
]  # fmt: skip
