"""Every rule of who has memory. Nothing else in memrepo decides it."""

from typing import NamedTuple

from memrepo_contracts.messages import Actor
from memrepo_contracts.policy import Action, Mode
from memrepo_contracts.problems import Problem, Reason

_REMEDY: dict[Reason, str] = {
    "automation": "An automation's session has no memory. Open the session with origin 'user' where a person asked.",
    "enterprise_off": "Memory is always off for this enterprise. An enterprise admin can change its mode.",
    "org_off": "Memory is off for this organization. Its admin can turn it on.",
    "user_off": "The user has turned their memory off. They can turn it on again, and their notes are kept.",
}


class Switches(NamedTuple):
    mode: Mode = "default_on"
    org: bool = True
    personal: bool = True

    @property
    def locked(self) -> bool:
        return self.mode != "default_on"

    @property
    def org_enabled(self) -> bool:
        return self.mode == "always_on" if self.locked else self.org


def why_off(switches: Switches, actor: Actor) -> Reason | None:
    if "automation" in actor.origins:
        return "automation"
    if switches.mode == "always_off":
        return "enterprise_off"
    if not switches.org_enabled:
        return "org_off"
    return None if switches.personal else "user_off"


def check(switches: Switches, actor: Actor, action: Action) -> None:
    if action in ("export", "erase"):
        # People can take their notes along, or erase them, even while memory is off. A sandbox never can.
        if actor.kind == "session":
            raise Problem("forbidden", f"A session cannot {action} a drive. Use the platform key.")
        return
    reason = why_off(switches, actor)
    # Someone who has turned their own memory off can still see what is kept.
    if reason and (reason, actor.kind, action) != ("user_off", "viewer", "read"):
        raise Problem("memory_off", _REMEDY[reason], reason)
    if actor.access == "none" or (actor.access == "read" and action == "write"):
        raise Problem("forbidden", f"This session's access is '{actor.access}'. The platform can change that.")
