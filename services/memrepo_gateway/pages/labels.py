"""The wording that the pages use for codes and kinds. It is for end users, unlike the API's messages.

Templates translate these constants with `_`.
"""

from markupsafe import Markup, escape

from memrepo_contracts.dreams import Kind, Status
from memrepo_contracts.drive import Teacher
from memrepo_contracts.erasure import Erased
from memrepo_contracts.orgs import DreamMode
from memrepo_contracts.policy import Mode
from memrepo_gateway.pages.language import N_, _, listed, ngettext

# A URL names a notice by its key, so a crafted link cannot put its own text on a page.
NOTICES = {
    "on": N_("Memory is on. New sessions start with your notes."),
    "reverted-all": N_("The change was reverted."),
    "reverted-part": N_("Only part of the change was reverted. Its card says what stayed."),
    "reverted-nothing": N_("Nothing was reverted. The card says why."),
    "reverted-before": N_("That had been done already, so nothing was changed."),
    "restored-all": N_("The change is back."),
    "restored-part": N_("Only part of the change is back. Its card says what is not."),
    "restored-nothing": N_("Nothing came back. The card says why."),
    "undo-part": N_("Only part of the dream was undone. No later dream will make its changes again."),
    "undo-nothing": N_("Undoing the dream changed nothing in the notes. No later dream will make its changes again."),
    "approve": N_("The dream was approved."),
    "approve-chosen": N_("The changes that you chose were approved, and the others discarded."),
    "discard": N_("The dream was discarded."),
    "undo": N_("The dream was undone. No later dream will make those changes again."),
    "restored": N_("The note is back in its place and in the index."),
    "restored-beside": N_("The note is back and in the index. Its old name was taken, so it has a new one."),
    "file-moved": N_("What you were looking for has moved here."),
    "entry-revised": N_("That entry has been revised. This is what it says now."),
    "entry-merged": N_("That entry was merged into this one."),
    "saved": N_("Saved. It takes effect within a second."),
}
# The notices that tell of less than was asked for.
CAUTIONS = {text for key, text in NOTICES.items() if key.endswith(("-part", "-nothing", "-before"))}
STATUSES: dict[Status, str] = {
    "queued": N_("Starting"),
    "running": N_("Dreaming"),
    "applied": N_("Applied"),
    "unchanged": N_("Nothing to change"),
    "held": N_("Needs your review"),
    "discarded": N_("Discarded"),
    "undone": N_("Undone"),
    "failed": N_("Failed"),
}
GIVEN: dict[str, str] = {
    "context": N_("Loaded into its prompt"),
    "recall": N_("Recalled for what you asked"),
    "search": N_("Found by a search"),
    "read": N_("Read in a note"),
}
OUTCOMES: dict[str, str] = {
    "waiting": N_("Waiting"),
    "learned": N_("Learned"),
    "known": N_("Already known"),
    "left_out": N_("Left out"),
    "nothing": N_("Nothing to keep"),
}
SPEAKERS = {
    "user": N_("You"),
    "assistant": N_("The agent"),
    "tool": N_("A tool"),
    "system": N_("The platform"),
    "other": N_("Someone else"),
}
REFUSALS: dict[str, str] = {
    "secret_detected": N_("A save held a password, a key or a card number."),
    "too_large": N_("A save was too large."),
    "forbidden": N_("The session was not allowed to read or save."),
    "memory_off": N_("Memory was off."),
    "not_found": N_("A save named something that was not there."),
}
ACTIONS: dict[Kind, str] = {
    "add": N_("Learned"),
    "revise": N_("Revised"),
    "archive": N_("Archived"),
    "merge": N_("Merged"),
    "supersede": N_("Replaced"),
    "prune": N_("Removed"),
    "move": N_("Moved"),
    "index": N_("Linked"),
}
MODES: dict[Mode, tuple[str, str]] = {
    "default_on": (N_("On by default"), N_("Each organization’s admin can turn memory off.")),
    "always_on": (N_("Always on"), N_("No organization can turn it off. Each person still can, for themselves.")),
    "always_off": (N_("Always off"), N_("Nobody has memory. Existing notes are kept.")),
}
DREAM_MODES: dict[DreamMode, tuple[str, str]] = {
    "apply": (N_("Apply"), N_("Dreams save their changes, and each can be undone.")),
    "review": (N_("Review"), N_("A dream changes nothing until its owner approves it.")),
    "off": (N_("Off"), N_("No dream runs. Recent sessions are read once dreams are on again.")),
}


def places(held: Erased) -> str:
    """List where an erasure found its text, as in "2 files and 1 message"."""
    counts = [
        (held.files, ngettext("%(num)s file", "%(num)s files", held.files)),
        (held.commits, ngettext("%(num)s past change", "%(num)s past changes", held.commits)),
        (held.messages, ngettext("%(num)s message", "%(num)s messages", held.messages)),
        (held.dreams, ngettext("%(num)s dream", "%(num)s dreams", held.dreams)),
    ]
    return listed([text for count, text in counts if count])


def teachers(everyone: list[Teacher], most: int | None = None) -> Markup:
    """List who taught an entry, as in "ada, bob and 2 others"."""
    names = [Markup("<bdi>{}</bdi>").format(one.name or _("a deleted user")) for one in everyone[:most]]
    if others := len(everyone) - len(names):
        names.append(escape(ngettext("%(num)s other", "%(num)s others", others)))
    return Markup(listed([str(name) for name in names]))
