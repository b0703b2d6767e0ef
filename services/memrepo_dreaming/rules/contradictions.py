"""Finds entries that plainly cannot both be true. A miss costs little and a false alarm costs trust.

Two entries contradict each other if they are word for word the same but for their answer to one question:

    the question               one answer               another
    is it so?                  Always use tabs          Never use tabs
    which of the two?          Prefers bun over npm     Prefers npm over bun
    what is its one value?     The standup is at 9:00   The standup is at 10:00

"Always use tabs" and "Always use spaces" take knowledge of the world, and are left to a model.
"""

import re
from collections.abc import Hashable, Iterator, Sequence

from memrepo_dreaming.rules.comparing import claim_of, is_negated
from memrepo_dreaming.rules.sentences import LONGEST, masked
from memrepo_dreaming.rules.vocabulary import english

# More answers than this to one question make a list, such as a log of readings.
_MAX_ANSWERS = 3
_DIGITS = re.compile(r"\d+")

Stance = tuple[Hashable, Hashable]  # a question, and the answer to it


def find_contradictions(texts: Sequence[str]) -> list[list[int]]:
    """Return the positions of each group of texts that contradict each other. They must be about one subject."""
    plain = {at: text for at, text in enumerate(texts) if len(text) <= LONGEST and not text.endswith("?")}
    denying = {at for at, text in plain.items() if " over " in text or " instead of " in text or is_negated(text)}
    endings = {_ending(plain[at]) for at in denying}
    # By the hash of the question, which has all the words of a text.
    answers: dict[int, dict[Hashable, int]] = {}
    for at, text in plain.items():
        stances = [*(_claims(text) if at in denying or _ending(text) in endings else ()), *_values(text)]
        for question, answer in stances if stances and not english().find("limit", masked(text)) else ():
            answers.setdefault(hash(question), {}).setdefault(answer, at)
    groups = (sorted(given.values()) for given in answers.values() if 1 < len(given) <= _MAX_ANSWERS)
    return [list(group) for group in dict.fromkeys(map(tuple, groups))]


def _ending(text: str) -> str:
    return text.rstrip(".!").rpartition(" ")[2].lower()


def _claims(text: str) -> Iterator[Stance]:
    claim = claim_of(text)
    if claim.count("not") <= 1 and len(rest := tuple(word for word in claim if word != "not")) > 1:
        yield ("whether", rest), "not" in claim
    for at in range(2, len(claim) - 1):
        if claim[at] in ("not", "over") and claim[at - 2] == "use":
            yield ("which", claim[: at - 1], frozenset((claim[at - 1], claim[at + 1])), claim[at + 2 :]), claim[at - 1]


def _values(text: str) -> Iterator[Stance]:
    opening = english().opening("one_value", text) if " is " in text else None
    if opening and (value := english().opening("value", rest := text[opening.end() :])) and not is_negated(text):
        written, numbers = value[0].lower(), tuple(map(int, _DIGITS.findall(value[0])))
        # "9:00" and "9am" may be the same value, and "30" and "180cm" answer two questions.
        form = _DIGITS.sub("0", written).replace("pm", "am") if numbers else ""
        answer = (numbers, written.endswith("pm")) if numbers else written.removesuffix("s")
        yield ("what", claim_of(opening[0]), form, claim_of(rest[value.end() :].rstrip(".!"))), answer
