"""What the pages say of codes, kinds and numbers. It is for people, where the API's words are for programmers."""

from contextlib import suppress
from datetime import date
from typing import NamedTuple

from memrepo_contracts.audit import AuditEntry, AuditKind
from memrepo_contracts.dreams import Kind, Status
from memrepo_contracts.erasure import Erased
from memrepo_contracts.ids import is_team
from memrepo_contracts.messages import ActorKind
from memrepo_contracts.policy import Mode
from memrepo_contracts.problems import Problem

# An address names one of these, so no link can make a page say something else.
NOTICES = {
    "on": "Memory is on. New sessions start with your notes.",
    "reverted": "The change was reverted.",
    "unchanged": "There was nothing left to revert.",
    "erased": "It has been erased from your notes, their history, your transcripts and your dreams.",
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
DEEDS: dict[AuditKind, str] = {
    "policy.changed": "Changed a switch",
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


class Told(NamedTuple):
    title: str
    detail: str


_AGAIN = "Open Memory again from your agent platform, which signs you in."
_KEPT = "Your agent neither reads nor saves notes. Any that you had are kept, and the ⋯ menu exports or erases them."
LINK_USED = Told("This link has been used", f"A sign-in link works only once. {_AGAIN}")
LINK_EXPIRED = Told("This link has expired", f"A sign-in link lasts an hour. {_AGAIN}")
LINK_BAD = Told("This link does not work", f"It may have been cut short when it was copied. {_AGAIN}")
SIGNED_OUT = Told("You are signed out", _AGAIN)
DELETED = Told(
    "Everything has been erased",
    "Your notes, their history, your transcripts and your dreams are gone, and you are signed out.",
)
_FAILURES = {
    "unauthenticated": Told(
        "You are not signed in", f"A visit lasts an hour. {_AGAIN} If you just did, allow cookies for this site."
    ),
    "token_expired": Told("Your visit has ended", f"A visit lasts an hour. {_AGAIN}"),
    "org_off": Told("Memory is off for your organization", f"An admin has turned it off. {_KEPT}"),
    "enterprise_off": Told("Memory is off for your organization", f"Your enterprise has turned it off. {_KEPT}"),
    "user_off": Told("Your memory is off", "Nothing changes while it is off. Turn it on, and try again."),
    "not_found": Told("There is nothing here", "It may have been moved, forgotten or erased."),
    "policy_locked": Told("This switch is locked", "The enterprise has set memory to always on or always off."),
    "busy": Told("Memory is busy", "Try again in a moment."),
    "unavailable": Told(
        "Memory is not answering", "Try again in a moment. If you were changing something, it may still take effect."
    ),
}


def failure(problem: Problem) -> Told:
    return _FAILURES.get(problem.reason or problem.code) or Told("That did not work", problem.detail)


def deed(entry: AuditEntry) -> str:
    if entry.kind != "policy.changed":
        details = [*filter(None, [entry.via]), *map(str, (entry.change or {}).values())]
        return DEEDS[entry.kind] + (f" ({', '.join(details)})" if details else "")
    told = []
    for name, value in (entry.change or {}).items():
        if name == "mode":
            told.append(f"Set the enterprise to {str(value).replace('_', ' ')}")
        elif name == "enterprise":
            told.append(f"Linked the organization to {value}")
        else:
            whose = "personal memory" if name == "personal" else "the organization’s memory"
            told.append(f"Turned {whose} {'on' if value else 'off'}")
    return ". ".join(told) or DEEDS[entry.kind]


def owner(entry: AuditEntry) -> str:
    if is_team(entry.drive or ""):
        return f"The team {entry.team}" if entry.team else "A deleted team"
    return entry.user or "A deleted user"


def doer(entry: AuditEntry) -> str:
    if entry.actor == "viewer":
        return entry.actor_user or "A deleted user"
    return f"Platform key {entry.key}" if entry.key else "The platform"


def places(held: Erased) -> str:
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
    """A note may give any text as its date."""
    with suppress(ValueError):
        found = date.fromisoformat(when) if isinstance(when, str) else when
        return f"{found.day} {found:%b %Y}"
    return str(when)[:24]
