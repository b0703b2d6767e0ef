"""Every rule of who has memory, and of who may do what with whose drive.

The rules judge an actor, whose access and origins the gateway works out in `session_store/records.py`.
"""

from typing import NamedTuple

from memrepo_contracts.ids import is_team
from memrepo_contracts.messages import Access, Actor, least
from memrepo_contracts.policy import Action, Mode
from memrepo_contracts.problems import Problem, Reason, no_such_drive

_REMEDY: dict[Reason, str] = {
    "automation": "An automation's session has no memory. Open the session with origin 'user' where a person asked.",
    "enterprise_off": "Memory is always off for this enterprise. An enterprise admin can change its mode.",
    "org_off": "Memory is off for this organization. Its admin can turn it on.",
    "user_off": "The user has turned their memory off. They can turn it on again, and their notes are kept.",
}


class Switches(NamedTuple):
    """The three switches above a drive: its enterprise's, its organization's and its user's."""

    mode: Mode = "default_on"
    org: bool = True
    personal: bool = True

    @property
    def locked(self) -> bool:
        return self.mode != "default_on"

    @property
    def org_enabled(self) -> bool:
        return self.mode == "always_on" if self.locked else self.org


class SharedAccess(NamedTuple):
    """The facts about a person's use of a drive that is not their own: a team's, or a guest's."""

    generation: str  # of that drive
    visitor: Switches  # of the person
    is_team: bool
    team_access: Access | None  # None for someone who is not in the team


def why_off(switches: Switches, actor: Actor) -> Reason | None:
    """Return the reason why the actor has no memory, or None if they have."""
    if "automation" in actor.origins:
        return "automation"
    if switches.mode == "always_off":
        return "enterprise_off"
    if not switches.org_enabled:
        return "org_off"
    return None if switches.personal else "user_off"


def check(switches: Switches, actor: Actor, action: Action) -> None:
    """Raise the refusal, unless the actor may do this with a drive that has these switches."""
    if action in ("export", "erase"):
        # People can take their notes along, or erase them, even while memory is off. A sandbox never can.
        if actor.kind == "session":
            raise Problem("forbidden", f"A session cannot {action} a drive. Use the platform key.")
        return
    reason = why_off(switches, actor)
    # Someone who has turned their own memory off can still see what is kept.
    if reason and (reason, actor.kind, action) != ("user_off", "viewer", "read"):
        raise Problem("memory_off", _REMEDY[reason], reason)
    if action != "mount" and (actor.access == "none" or (actor.access == "read" and action == "write")):
        raise Problem("forbidden", f"This session's access is '{actor.access}'. The platform can change that.")


def is_shared_access(actor: Actor, drive: str) -> bool:
    """Return whether a session or a viewer is using a drive other than its person's own."""
    return actor.kind in ("session", "viewer") and (is_team(drive) or actor.home not in (None, drive))


def check_shared_access(switches: Switches, shared: SharedAccess, actor: Actor, action: Action) -> Access:
    """Return the actor's access to someone else's drive, or raise the refusal. `switches` are that drive's."""
    # A session comes by a mount, which is for one generation of the drive. A viewer comes only to their own team.
    is_mounted = actor.mounted == shared.generation or (action == "mount" and actor.mounted is None)
    if (shared.is_team and shared.team_access is None) or not (
        is_mounted if actor.kind == "session" else shared.is_team
    ):
        raise no_such_drive()
    check(shared.visitor, actor, action)
    if not switches.personal:
        raise Problem("memory_off", "The guest has turned their memory off. They can turn it on again.", "user_off")
    if action == "erase":
        raise Problem("forbidden", "Erasing from a team's drive cannot be undone for anyone. Use the platform key.")
    if shared.team_access == "read" and action == "write":
        raise Problem("forbidden", "This member's access to the team is 'read'. The platform can change that.")
    return least(actor.access, shared.team_access or "write")
