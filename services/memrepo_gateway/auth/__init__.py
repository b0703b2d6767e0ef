"""Credentials and what they reach: platform keys, session tokens and viewer tokens. Start with `caller.py`."""

from memrepo_gateway.auth.audit_writer import AuditWriter
from memrepo_gateway.auth.authenticator import Authenticator
from memrepo_gateway.auth.caller import SLOW_SECONDS, Caller
from memrepo_gateway.auth.platform_keys import EVERYTHING, KeyScope, PlatformKey, read_keys
from memrepo_gateway.auth.tokens import FORM, LINK, VIEWER, Tokens
from memrepo_gateway.auth.viewers import PAGES_PREFIX, Language, Viewer, Viewers, sign_in_url, welcome_link

__all__ = [
    "EVERYTHING",
    "FORM",
    "LINK",
    "PAGES_PREFIX",
    "SLOW_SECONDS",
    "VIEWER",
    "AuditWriter",
    "Authenticator",
    "Caller",
    "KeyScope",
    "Language",
    "PlatformKey",
    "Tokens",
    "Viewer",
    "Viewers",
    "read_keys",
    "sign_in_url",
    "welcome_link",
]
