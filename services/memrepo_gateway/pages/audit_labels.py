"""Describes the audit log's entries in a person's words."""

from memrepo_contracts.audit import AuditEntry, AuditKind
from memrepo_contracts.ids import is_team
from memrepo_gateway.pages.language import N_, _, number

KINDS: dict[AuditKind, str] = {
    "policy.changed": N_("Changed a switch or a setting"),
    "viewer.created": N_("Made a sign-in link"),
    "session.opened": N_("Opened a session"),
    "notes.read": N_("Read notes"),
    "drive.exported": N_("Exported notes"),
    "user.exported": N_("Exported all data"),
    "drive.erased": N_("Erased from notes"),
    "user.deleted": N_("Deleted all data"),
    "org.deleted": N_("Deleted the organization"),
    "team.changed": N_("Set a team’s members"),
    "team.deleted": N_("Deleted a team"),
    "guest.mounted": N_("Shared with a session"),
    "guest.removed": N_("Stopped sharing"),
}
# What showed the notes, the role of a link, or a guest's access.
_DETAILS: dict[object, str] = {
    "files": N_("files"),
    "search": N_("search"),
    "history": N_("history"),
    "card": N_("one change"),
    "dreams": N_("dreams"),
    "erase": N_("the preview of an erasure"),
    "messages": N_("a session’s messages"),
    "activity": N_("what a session used"),
    "member": N_("member"),
    "org_admin": N_("organization admin"),
    "enterprise_admin": N_("enterprise admin"),
    "read": N_("to read"),
    "write": N_("to read and write"),
}
_CHANGES: dict[tuple[str, object], str] = {
    ("mode", "default_on"): N_("Set the enterprise to default on"),
    ("mode", "always_on"): N_("Set the enterprise to always on"),
    ("mode", "always_off"): N_("Set the enterprise to always off"),
    ("personal", True): N_("Turned personal memory on"),
    ("personal", False): N_("Turned personal memory off"),
    ("enabled", True): N_("Turned the organization’s memory on"),
    ("enabled", False): N_("Turned the organization’s memory off"),
    ("dreaming.mode", "apply"): N_("Set the dreams’ mode to apply"),
    ("dreaming.mode", "review"): N_("Set the dreams’ mode to review"),
    ("dreaming.mode", "off"): N_("Set the dreams’ mode to off"),
    ("dreaming.guidance", "changed"): N_("Changed the guidance"),
    ("dreaming.guidance", "cleared"): N_("Cleared the guidance"),
    ("dreaming.model", "cleared"): N_("Cleared the dreams’ model"),
    ("dreaming.monthly_tokens", "cleared"): N_("Cleared the monthly tokens"),
    ("max_drive_bytes", "cleared"): N_("Cleared the most bytes of a drive"),
}
_SETTINGS = {
    "enterprise": N_("Linked the organization to %(value)s"),
    "dreaming.model": N_("Set the dreams’ model to %(value)s"),
    "dreaming.monthly_tokens": N_("Set the monthly tokens to %(value)s"),
    "max_drive_bytes": N_("Set the most bytes of a drive to %(value)s"),
}


def action(entry: AuditEntry) -> str:
    """Describe what an audit entry records as done."""
    if entry.kind != "policy.changed":
        given = (one for one in (entry.via, *(entry.change or {}).values()) if one is not None)
        details = [_(_DETAILS[one]) if one in _DETAILS else str(one) for one in given]
        return _(KINDS[entry.kind]) + (f" ({', '.join(details)})" if details else "")
    sentences = []
    for name, value in (entry.change or {}).items():
        if message := _CHANGES.get((name, value)):
            sentences.append(_(message))
        elif message := _SETTINGS.get(name):
            sentences.append(_(message, value=number(value) if isinstance(value, int) else value))
    return ". ".join(sentences) or _(KINDS[entry.kind])


def owner(entry: AuditEntry) -> str:
    """Name the user or team whose drive an audit entry concerns."""
    if is_team(entry.drive or ""):
        return _("The team %(name)s", name=entry.team) if entry.team else _("A deleted team")
    return entry.user or _("A deleted user")


def actor(entry: AuditEntry) -> str:
    """Name who did what an audit entry records."""
    if entry.actor == "viewer":
        return entry.actor_user or _("A deleted user")
    return _("Platform key %(name)s", name=entry.key) if entry.key else _("The platform")
