"""Opening, changing and listing sessions, and what their agents are given. Start with `open.py`."""

from memrepo_gateway.sessions.agent_instructions import FOR_MCP_CLIENTS, guidance_for, with_guidance
from memrepo_gateway.sessions.expiry_worker import ExpiryWorker
from memrepo_gateway.sessions.open import SessionOpener
from memrepo_gateway.sessions.recall import Recaller
from memrepo_gateway.sessions.support import SessionExplainer, exported_activity
from memrepo_gateway.sessions.update import SessionUpdater
from memrepo_gateway.sessions.views import SessionLister, summary

__all__ = [
    "FOR_MCP_CLIENTS",
    "ExpiryWorker",
    "Recaller",
    "SessionExplainer",
    "SessionLister",
    "SessionOpener",
    "SessionUpdater",
    "cards",
    "exported_activity",
    "guidance_for",
    "routes",
    "summary",
    "with_guidance",
]
