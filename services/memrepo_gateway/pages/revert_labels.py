"""The words for what a revert, or the undoing of a dream, has done and has left. Templates translate them with `_`."""

from memrepo_contracts.cards import Advice, Reversal
from memrepo_gateway.pages.language import N_

# These are by how much was undone.
TITLES = {"all": N_("Reverted a change"), "part": N_("Reverted part of a change"), "nothing": N_("Nothing to revert")}
RESTORING_TITLES = {
    "all": N_("Restored a change"),
    "part": N_("Restored part of a change"),
    "nothing": N_("Nothing to restore"),
}
BADGES = {"all": N_("Reverted"), "part": N_("Partly reverted"), "nothing": N_("Nothing to revert")}
DREAM_BADGES = {"all": N_("Undone"), "part": N_("Partly undone"), "nothing": N_("Nothing to undo")}

STAYED = {
    "taught_again": N_("Stayed, because it had been taught more than once:"),
    "revised_since": N_("Stayed, because it had been revised since:"),
    "edited_since": N_("Stayed, because its details had been edited since:"),
    "moved_since": N_("This file stayed where it is, because another change moved it or took its place:"),
    "removed_since": N_("Did not come back, because another change removed it:"),
    "reverted_too": N_("Did not come back, because the change that taught it was reverted too:"),
}
STAYED_FILES = {
    "edited_since": N_("Text in this file stayed, because it had been edited since:"),
    "removed_since": N_("This file did not come back, because another change deleted it:"),
}


def notice_of(reversal: Reversal | None) -> str:
    """Return the key of the notice that follows a revert. There is no reversal if that had been done already."""
    return f"{'restored' if reversal.restores else 'reverted'}-{reversal.undone}" if reversal else "reverted-before"


def grouped(stayed: list[Advice]) -> dict[tuple[str, bool], list[Advice]]:
    """Group what stayed by its reason, and by whether it is an entry."""
    groups: dict[tuple[str, bool], list[Advice]] = {}
    for one in stayed:
        groups.setdefault((one.code, bool(one.entry)), []).append(one)
    return groups
