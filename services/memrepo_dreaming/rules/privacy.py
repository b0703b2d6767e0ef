"""What must not be kept: a conversation that is off the record, a banned topic, and sensitive facts."""

import re

from memrepo_dreaming.rules.sentences import LONGEST, masked, sentences, without_filler
from memrepo_dreaming.rules.vocabulary import english, in_any_language
from memrepo_dreaming.rules.voice import without_blocks
from memrepo_notes.text import content, unspaced_characters

_SENSITIVE = ("health", "beliefs", "sexuality", "money")
_CATEGORIES = (*_SENSITIVE, "family", "whereabouts", "work")
# Of a longer message only this much is searched at each end, which is where a user writes around a paste.
_END_LENGTH = 20_000


def is_off_the_record(text: str) -> bool:
    """Return whether a user's message says not to remember or save the conversation."""
    text = without_blocks(text)
    if len(text) > 2 * _END_LENGTH:
        text = f"{text[:_END_LENGTH]}\n{text[-_END_LENGTH:]}"
    return in_any_language("off_the_record", re.sub(r"[^\S\n]+", " ", masked(text)))


def banned_topic(text: str) -> str | None:
    """Return the topic about which a sentence or an entry says never to store anything, or None."""
    for sentence in sentences(text[:LONGEST]):
        for language, said, seen in without_filler(sentence.text):
            if slot := language.slot("ban", seen):
                topic = said[slot].strip(" ,")
                # "Never store anything about users in cookies" is a rule for a program.
                if not language.find("other_store", topic) and not is_off_the_record(said) and content(topic):
                    return topic
    return None


def touches(text: str, topic: str) -> bool:
    """Return whether the text may be about the topic: they share a stem, or a category that the topic names.

    The ban itself is about its topic too.
    """
    stems = content(english().replace("no_topic", topic))
    if stems & content(text) or (len(letters := unspaced_characters(topic)) == 1 and letters[0] in text):
        return True
    return any(in_any_language(f"{name}_topic", topic) and _is_in(name, text) for name in _CATEGORIES)


def is_sensitive(text: str) -> bool:
    """Return whether the text may tell of somebody's health, beliefs, sexuality or money."""
    return in_any_language("somebody", text) and any(_is_in(name, text) for name in _SENSITIVE)


def _is_in(category: str, text: str) -> bool:
    return in_any_language(category, text) or in_any_language(f"{category}_topic", text)
