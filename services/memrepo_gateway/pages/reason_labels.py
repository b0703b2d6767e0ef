"""Words the reasons that dreams give, from their codes. A model's own reason has no code, and is shown as written."""

from markupsafe import Markup, escape

from memrepo_contracts.dreams import Cause
from memrepo_gateway.pages.language import N_, _, number

_OF_CHANGES = {
    "asked": N_("You asked for this to be remembered."),
    "stated": N_("You stated this as a lasting rule."),
    "repeated": N_("You said this again, so that session is now one of its sources."),
    "asked_to_forget": N_("You asked for this to be forgotten."),
    "expired": N_("Its date has passed."),
    "same_words": N_("These entries say the same."),
    "unused": N_("No session has used %(path)s for a long time. In the archive, search still finds it."),
    "used_again": N_("%(path)s was used again, so it comes back from the archive."),
    "too_long": N_("MEMORY.md is longer than a session can start with, so this part goes to %(path)s."),
    "index_too_long": N_("The index is longer than a session can start with, so its end goes to %(path)s."),
    "link_repaired": N_("A link led nowhere, since its note had been moved."),
    "dead_link": N_("The index lists %(path)s, which does not exist: %(text)s"),
    "linked_twice": N_("The index lists %(path)s twice."),
    "unlinked": N_("Nothing leads to %(path)s, so it goes into the index."),
    "note_merged": N_("All of %(path)s goes to %(to)s."),
    "note_empty": N_("Nothing is left in %(path)s."),
    "described": N_("The index describes %(path)s as: %(text)s"),
    "erased": N_("What this was about has been erased."),
    "withdrawn": N_("Its conversation has been deleted, or you asked for it not to be remembered."),
}
_OF_OMISSIONS = {
    "off_the_record": N_("You asked for this conversation not to be remembered."),
    "banned": N_("You asked for nothing to be kept on this subject."),
    "taken_back": N_("You took it back later."),
    "removed_since": N_("Something like it was removed from memory after it was said."),
    "declined": N_("The same change has been undone or discarded, or still waits for review."),
    "forget_unclear": N_("You asked for something to be forgotten, but it was not clear which entry you meant."),
    "ruled_out": N_("It may be private, or your organization’s guidance may rule it out."),
    "private": N_("It is private, and you did not ask for it to be remembered."),
    "unwanted": N_("It is private, or you do not want it kept."),
    "credential": N_("It held a password, a key or a card number."),
    "one_off": N_("It seems to be about one occasion only."),
    "question": N_("It is a question."),
    "not_the_users": N_("It is not something that you said yourself."),
    "no_fact": N_("It states no rule or fact."),
    "unclear": N_("It is not clear enough without the conversation around it."),
    "no_project": N_("It is about one project, and the session was not in any."),
    "full": N_("There is no room for it in the note or in memory."),
    "untrue": N_("What was said does not bear it out."),
    "wrong_subject": N_("It is unclear or wrong about whom or what it concerns."),
    "wrong_scope": N_("It would reach sessions that it does not apply to."),
    "loses": N_("It would lose something that still holds."),
    "needless": N_("It would not improve your memory."),
    "failed_check": N_("It did not pass the checks that every change must pass."),
    "unreviewed": N_("The language model gave no answer about this note, so it is left as it is until it changes."),
}
# What a refused action would have done to the entries that are shown with it.
_NOT_DONE: dict[int | str | None, str] = {
    "removal": N_("It was not removed."),
    "move": N_("It was not moved."),
    "flag": N_("They were not marked as a contradiction."),
}
_OF_DREAMS = {
    "review_asked": N_("A review was asked for."),
    "review_mode": N_("Your organization has every dream reviewed."),
    "unchecked_guidance": N_(
        "No language model has checked it against your organization’s guidance. Approve only what that allows."
    ),
    "removes_much": N_("It would remove a large part of this memory: %(count)s of %(total)s entries and lines."),
    "rewrites_much": N_("It would remove or reword most of this memory: %(count)s of %(total)s entries and lines."),
    "allowance": N_(
        "Your organization’s monthly allowance had too little left, so this dream did only what is certain. "
        "A language model reads the same sessions later."
    ),
    "unknown_model": N_(
        "Your organization had no language model, so this dream did only what is certain. "
        "One reads the same sessions once it is set."
    ),
    "allowance_ran_out": N_(
        "Your organization’s monthly allowance ran out. The next dream does what is certain with the rest."
    ),
    "too_much": N_("There was more to read than one dream can take. The next one goes on from there."),
    "model_failed": N_("The language model did not finish. The next dream reads what this one could not."),
    "interrupted": N_("The dream was interrupted. The next one reads the same sessions."),
    "erased_meanwhile": N_("Something was erased in the meantime. The next dream reads the same sessions."),
    "failed": N_("The dream could not finish, and changed nothing. The next one reads the same sessions."),
}
_OF_MESSAGES = {
    "unread": N_("No dream has read it yet. The next one will."),
    "unread_after_error": N_("No dream has read it yet."),
    "under_way": N_("A dream is under way, and has yet to finish with it."),
    "dreaming_off": N_("Dreams are off for your organization. One reads it once they are on again."),
    "too_many_held": N_("Too many dreams await review. One reads it after you have approved or discarded another."),
    "awaits_review": N_("A dream proposes a change for it, and waits for your review."),
    "discarded": N_("A dream proposed a change for it, and was discarded."),
    "not_chosen": N_("A dream proposed a change for it, which was not among those approved."),
    "overtaken": N_("A dream planned a change for it, but something else changed first."),
    "undone": N_("A dream changed your memory for it, and was undone."),
    "changed_memory": N_("A dream changed your memory for it."),
    "changed_since": N_("The entry has since been reworded or removed."),
    "partly_kept": N_("Another part of it was not kept."),
    "known": N_("Your memory already had it."),
    "agent_saved": N_("Your agent saved it itself."),
    "other_message": N_("It was learned from another message."),
    "nothing_new": N_("A dream read it, and found nothing new to keep."),
    "no_model": N_("Dreams learn only what you mark as lasting, as with “remember…” or “from now on…”."),
    "no_entry": N_("No entry says what it says."),
    "no_reason": N_("It was considered and not kept."),
    "dream_not_kept": N_("The dream that read it is too old to be kept."),
    "message_erased": N_("What it said, or what was learned from it, has been erased in whole or in part."),
    "orphaned": N_("The session that started this one has been deleted, so no dream reads it."),
    "from_agent": N_("These are your agent’s words."),
    "from_other": N_("Nothing is learned from someone else’s words alone."),
    "from_tool": N_("Nothing is learned from a tool alone."),
    "from_system": N_("Nothing is learned from the platform’s own messages."),
}
REASONS = _OF_CHANGES | _OF_OMISSIONS | _OF_DREAMS | _OF_MESSAGES

_ISOLATED = Markup("<bdi>{}</bdi>")


def reason(cause: Cause | None, written: str | None) -> Markup:
    """Return a reason in the page's language, or as it was `written` if it has no code that the pages know."""
    if cause and cause.code == "as_written":
        return _ISOLATED.format(cause.values["text"])
    if cause is None or cause.code not in REASONS:
        return _ISOLATED.format(written or "")
    values = {
        name: number(value) if isinstance(value, int) else _ISOLATED.format(value)
        for name, value in cause.values.items()
    }
    sentence = escape(_(Markup(REASONS[cause.code]), **values))
    if not_done := _NOT_DONE.get(cause.values.get("not_done")):
        sentence = Markup(" ").join([_(not_done), sentence])
    # What the verifying model found is in its own words.
    return Markup(" ").join([sentence, values["finding"]]) if "finding" in values else sentence


def reasons(causes: list[Cause], written: str) -> Markup:
    """Return all the reasons for a message's outcome, each once."""
    if not causes or any(cause.code not in (*REASONS, "as_written") for cause in causes):
        return reason(None, written)
    return Markup(" ").join(dict.fromkeys(reason(cause, None) for cause in causes))
