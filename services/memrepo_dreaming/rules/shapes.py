"""The shapes of sentence with which a user marks something as lasting, or asks to have it forgotten."""

from dataclasses import dataclass

from memrepo_dreaming.rules.sentences import without_filler
from memrepo_dreaming.rules.vocabulary import Language, english


@dataclass(frozen=True)
class Candidate:
    """A sentence that has the shape of a lesson. It may yet be refused, as a question for instance."""

    text: str
    language: Language
    is_asked: bool = False
    is_order: bool = False
    is_reminder: bool = False
    needs_project: bool = False


def candidate(sentence: str) -> Candidate | None:
    """Return the sentence, without its filler, if it has the shape of a lesson in some language."""
    for language, text, seen in without_filler(sentence):
        if slot := language.slot("remember", seen):
            return Candidate(text[slot].strip(" ,，、:："), language, is_asked=True)
        if language.slot("remember_whole", seen):
            return Candidate(text, language, is_asked=True)
        if language is english():
            if found := _english_shape(text, seen):
                return found
        elif language.find("henceforth", seen) or language.opening("standing_order", seen):
            return Candidate(text, language)
    return None


def to_forget(sentence: str) -> list[str]:
    """Return each thing that the sentence asks to have forgotten."""
    for language, text, seen in without_filler(sentence):
        if (slot := language.slot("forget", seen)) and not language.find("temporary", seen):
            about = text[slot].strip(" ,，、")
            is_doubtful = language.has("pointer", about) or is_question(seen, language)
            if not is_doubtful or language.opening("polite_question", seen):
                return [part.strip() for part in language.replace("forget_also", about, "\n").splitlines()]
    return []


def is_question(seen: str, language: Language) -> bool:
    """Return whether a masked sentence ends in a question mark or is worded as a question."""
    return seen.rstrip(" .!)").endswith(("?", "？", "؟")) or language.find("question", seen) is not None


def _english_shape(text: str, seen: str) -> Candidate | None:
    words = english()
    main = words.after("lead_in", seen)
    order = words.after("before_order", seen)
    is_order = _is_order(words.after("always", order))
    if is_order and (words.opening("always", order) or words.find("habitual", seen)):
        return Candidate(text, words, is_asked=bool(words.opening("remember_cue", main)), is_order=True)
    if words.find("henceforth", seen):
        return Candidate(text, words, is_order=is_order)
    if words.opening("custom", main) or words.opening("about_oneself", main):
        return Candidate(text, words)
    if words.opening("project_fact", main) or (words.opening("we_use", main) and words.find("settled", seen)):
        return Candidate(text, words, needs_project=True)
    return Candidate(text, words, is_reminder=True) if is_order and words.opening("remember_cue", main) else None


def _is_order(text: str) -> bool:
    """Return whether the text begins with a verb in its plain form, as far as that shows without a dictionary."""
    first, _, rest = text.partition(" ")
    has_subject = english().opening("auxiliary", rest) and not english().opening("do_not", text)
    return first[:1].isalpha() and bool(rest) and not english().opening("no_verb", text) and not has_subject
