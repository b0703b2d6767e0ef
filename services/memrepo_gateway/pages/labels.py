"""The wording that the pages use for codes, kinds and numbers. It is for end users, unlike the API's messages."""

from contextlib import suppress
from datetime import date
from typing import NamedTuple

from memrepo_contracts.audit import AuditEntry, AuditKind
from memrepo_contracts.dreams import Kind, Status
from memrepo_contracts.erasure import Erased
from memrepo_contracts.ids import is_team
from memrepo_contracts.messages import ActorKind
from memrepo_contracts.orgs import DreamMode
from memrepo_contracts.policy import Mode
from memrepo_contracts.problems import Problem

# A URL names a notice by its key, so a crafted link cannot put its own text on a page.
NOTICES = {
    "on": "Memory is on. New sessions start with your notes.",
    "reverted": "The change was reverted.",
    "unchanged": "There was nothing left to revert.",
    "approve": "The dream was approved.",
    "discard": "The dream was discarded.",
    "undo": "The dream was undone. No later dream will make those changes again.",
    "saved": "Saved. It takes effect within a second.",
}
ACTORS: dict[ActorKind, str] = {"session": "a session", "dream": "a dream", "platform": "the platform", "viewer": "you"}
STATUSES: dict[Status, str] = {
    "queued": "Starting",
    "running": "Dreaming",
    "applied": "Applied",
    "unchanged": "Nothing to change",
    "held": "Needs your review",
    "discarded": "Discarded",
    "undone": "Undone",
    "failed": "Failed",
}
GIVEN: dict[str, str] = {
    "context": "Loaded into its prompt",
    "recall": "Recalled for what you asked",
    "search": "Found by a search",
    "read": "Read in a note",
}
OUTCOMES: dict[str, str] = {
    "waiting": "Waiting",
    "learned": "Learned",
    "known": "Already known",
    "left_out": "Left out",
    "nothing": "Nothing to keep",
}
SPEAKERS = {
    "user": "You",
    "assistant": "The agent",
    "tool": "A tool",
    "system": "The platform",
    "other": "Someone else",
}
REFUSALS: dict[str, str] = {
    "secret_detected": "A save held a password, a key or a card number.",
    "too_large": "A save was too large.",
    "forbidden": "The session was not allowed to read or save.",
    "memory_off": "Memory was off.",
    "not_found": "A save named something that was not there.",
}
ACTIONS: dict[Kind, str] = {
    "add": "Learned",
    "revise": "Revised",
    "archive": "Archived",
    "merge": "Merged",
    "supersede": "Replaced",
    "prune": "Removed",
    "move": "Moved",
    "index": "Linked",
}
MODES: dict[Mode, tuple[str, str]] = {
    "default_on": ("On by default", "Each organization’s admin can turn memory off."),
    "always_on": ("Always on", "No organization can turn it off. Each person still can, for themselves."),
    "always_off": ("Always off", "Nobody has memory. Existing notes are kept."),
}
DREAM_MODES: dict[DreamMode, tuple[str, str]] = {
    "apply": ("Apply", "Dreams save their changes, and each can be undone."),
    "review": ("Review", "A dream changes nothing until its owner approves it."),
    "off": ("Off", "No dream runs. Recent sessions are read once dreams are on again."),
}
_SETTINGS = {
    "dreaming.mode": "the dreams’ mode",
    "dreaming.guidance": "the guidance",
    "dreaming.model": "the dreams’ model",
    "dreaming.monthly_tokens": "the monthly tokens",
    "max_drive_bytes": "the most bytes of a drive",
}
AUDIT_KINDS: dict[AuditKind, str] = {
    "policy.changed": "Changed a switch or a setting",
    "viewer.created": "Made a sign-in link",
    "session.opened": "Opened a session",
    "notes.read": "Read notes",
    "drive.exported": "Exported notes",
    "user.exported": "Exported all data",
    "drive.erased": "Erased from notes",
    "user.deleted": "Deleted all data",
    "org.deleted": "Deleted the organization",
    "team.changed": "Set a team’s members",
    "team.deleted": "Deleted a team",
    "guest.mounted": "Shared with a session",
    "guest.removed": "Stopped sharing",
}


class PageMessage(NamedTuple):
    """The heading and the text of a page that only has something to say, such as an error."""

    title: str
    detail: str


_AGAIN = "Open Memory again from your agent platform, which signs you in."
_KEPT = "Your agent neither reads nor saves notes. Any that you had are kept, and the ⋯ menu exports or erases them."
LINK_USED = PageMessage("This link has been used", f"A sign-in link works only once. {_AGAIN}")
LINK_EXPIRED = PageMessage("This link has expired", f"A sign-in link lasts an hour. {_AGAIN}")
LINK_BAD = PageMessage("This link does not work", f"It may have been cut short when it was copied. {_AGAIN}")
SIGNED_OUT = PageMessage("You are signed out", _AGAIN)
_FAILURES = {
    "unauthenticated": PageMessage(
        "You are not signed in", f"A visit lasts an hour. {_AGAIN} If you just did, allow cookies for this site."
    ),
    "token_expired": PageMessage("Your visit has ended", f"A visit lasts an hour. {_AGAIN}"),
    "org_off": PageMessage("Memory is off for your organization", f"An admin has turned it off. {_KEPT}"),
    "enterprise_off": PageMessage("Memory is off for your organization", f"Your enterprise has turned it off. {_KEPT}"),
    "user_off": PageMessage("Your memory is off", "Nothing changes while it is off. Turn it on, and try again."),
    "not_found": PageMessage("There is nothing here", "It may have been moved, forgotten or erased."),
    "policy_locked": PageMessage("This switch is locked", "The enterprise has set memory to always on or always off."),
    "dreaming_off": PageMessage("Dreams are off", "An admin has turned them off for your organization."),
    "busy": PageMessage("Memory is busy", "Try again in a moment."),
    "unavailable": PageMessage(
        "Memory is not answering", "Try again in a moment. If you were changing something, it may still take effect."
    ),
}


def failure(problem: Problem) -> PageMessage:
    """Return what to tell an end user about an API error."""
    return _FAILURES.get(problem.reason or problem.code) or PageMessage("That did not work", problem.detail)


def audit_action(entry: AuditEntry) -> str:
    """Describe what an audit entry records as done."""
    if entry.kind != "policy.changed":
        details = [*filter(None, [entry.via]), *map(str, (entry.change or {}).values())]
        return AUDIT_KINDS[entry.kind] + (f" ({', '.join(details)})" if details else "")
    sentences = []
    for name, value in (entry.change or {}).items():
        if name == "mode":
            sentences.append(f"Set the enterprise to {str(value).replace('_', ' ')}")
        elif what := _SETTINGS.get(name):
            shown = f"{value:,}" if isinstance(value, int) else value
            sentences.append(f"{shown.title()} {what}" if shown in ("changed", "cleared") else f"Set {what} to {shown}")
        elif name == "enterprise":
            sentences.append(f"Linked the organization to {value}")
        else:
            whose = "personal memory" if name == "personal" else "the organization’s memory"
            sentences.append(f"Turned {whose} {'on' if value else 'off'}")
    return ". ".join(sentences) or AUDIT_KINDS[entry.kind]


def audit_owner(entry: AuditEntry) -> str:
    """Name the user or team whose drive an audit entry concerns."""
    if is_team(entry.drive or ""):
        return f"The team {entry.team}" if entry.team else "A deleted team"
    return entry.user or "A deleted user"


def audit_actor(entry: AuditEntry) -> str:
    """Name who did what an audit entry records."""
    if entry.actor == "viewer":
        return entry.actor_user or "A deleted user"
    return f"Platform key {entry.key}" if entry.key else "The platform"


def places(held: Erased) -> str:
    """List where an erasure found its text, as in "2 files and 1 message"."""
    counts = {"file": held.files, "past change": held.commits, "message": held.messages, "dream": held.dreams}
    *others, last = (counted(count, what) for what, count in counts.items() if count)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def size(count: int) -> str:
    if count < 1_000:
        return counted(count, "byte")
    number, unit = (count / 1_000, "kB") if count < 1_000_000 else (count / 1_000_000, "MB")
    return f"{number:.1f}".removesuffix(".0") + f" {unit}"


def day(when: date | str) -> str:
    """Format a date. A note's date can be any text, which is shown as it is if it does not parse."""
    with suppress(ValueError):
        found = date.fromisoformat(when) if isinstance(when, str) else when
        return f"{found.day} {found:%b %Y}"
    return str(when)[:24]
