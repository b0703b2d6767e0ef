"""What a dream can tell without a language model.

These are pure functions over word lists. Each does only what is certain: in doubt nothing is learned, merged or
removed, and in doubt about privacy nothing is kept.
"""

from memrepo_dreaming.rules.comparing import (
    are_opposite,
    claims_in,
    is_negated,
    keys_of,
    meant,
    same_words,
    says_no_more,
)
from memrepo_dreaming.rules.contradictions import find_contradictions
from memrepo_dreaming.rules.dates import has_expired
from memrepo_dreaming.rules.privacy import banned_topic, is_off_the_record, is_sensitive, touches
from memrepo_dreaming.rules.reading import ForgetRequest, Lesson, Passed, Reading, Turn, is_about_one_project, read
from memrepo_dreaming.rules.reasons import Reason, cause_of, stored_reason
from memrepo_dreaming.rules.sentences import sentences
from memrepo_dreaming.rules.voice import is_injected, own_words

__all__ = [
    "ForgetRequest",
    "Lesson",
    "Passed",
    "Reading",
    "Reason",
    "Turn",
    "are_opposite",
    "banned_topic",
    "cause_of",
    "claims_in",
    "find_contradictions",
    "has_expired",
    "is_about_one_project",
    "is_injected",
    "is_negated",
    "is_off_the_record",
    "is_sensitive",
    "keys_of",
    "meant",
    "own_words",
    "read",
    "same_words",
    "says_no_more",
    "sentences",
    "stored_reason",
    "touches",
]
