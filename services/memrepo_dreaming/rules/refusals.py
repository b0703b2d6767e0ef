"""Why a sentence that has the shape of a lesson is not kept."""

from memrepo_dreaming.rules.privacy import is_sensitive
from memrepo_dreaming.rules.reasons import Reason
from memrepo_dreaming.rules.sentences import masked
from memrepo_dreaming.rules.shapes import Candidate, is_question
from memrepo_dreaming.rules.vocabulary import Language, english
from memrepo_notes.text import content, words

ONE_OFF = Reason("It seems to hold for one occasion only.", "one_off")


def refusal(found: Candidate, *, has_project: bool) -> str | None:
    """Return the reason not to keep the candidate, as a sentence for the user, or None if there is none."""
    language, seen = found.language, masked(found.text)
    if is_sensitive(found.text) and not (found.is_asked or found.is_order or language.find("to_respect", seen)):
        return Reason(
            "It is about health, beliefs, sexuality or money, and you did not ask for it to be remembered.", "private"
        )
    if "[redacted" in found.text.lower():
        return Reason("It held a credential.", "credential")
    if is_question(seen, language):
        return Reason("It is a question.", "question")
    if not found.is_asked and not found.is_order and _is_reported(seen, language):
        return Reason("It reports what somebody else said.", "not_the_users")
    if (
        found.is_reminder
        or language.find("temporary", seen)
        or (not found.is_asked and language.find("this_day", seen))
    ):
        return ONE_OFF
    if language.find("small_talk", seen):
        return Reason("It states no rule or fact.", "no_fact")
    if len(words(seen)) < 2 or not content(seen) or language.find("unfinished", seen) or _leans(seen, language):
        return Reason("It cannot be understood without the conversation around it.", "unclear")
    if not has_project and (found.needs_project or language.find("here", seen)):
        return Reason("It is about one project, and the session named none.", "no_project")
    return None


def _is_reported(seen: str, language: Language) -> bool:
    cue = language.find("henceforth", seen)
    return language.find("speech", seen[: cue.start()] if cue else seen) is not None


def _leans(seen: str, language: Language) -> bool:
    """Return whether the sentence points at something outside itself.

    A pronoun is taken to be explained by its own sentence if a noun comes before it. Without a dictionary that is any
    word of content but the verb of the order.
    """
    seen = language.replace("points_nowhere", language.replace("here", seen))
    if language.find("points_outside", seen):
        return True
    pronoun = language.find("pointer", seen)
    if pronoun is None:
        return False
    before = language.replace("henceforth", language.replace("order_verb", seen[: pronoun.start()]))
    nouns = [word for word in words(before) if content(word) and not english().has("no_noun", word)]
    return len(nouns) < (1 if language is english() else 2)
