"""Tells the full stop of an abbreviation from one that ends a sentence, for dreams and erasures alike."""

import re

from memrepo_notes.text.stems import content, listed

# These always lead on to something.
_LEADING = listed("e.g i.e vs cf approx z.b bzw np mr mrs ms prof mme mlle")
# These stand before a name, unless they close an address, as "St." does in "Elm St.".
_TITLES = listed("st ste dr mt ft sr sra fr hr rev hon gen col capt lt sgt sen gov")
_OTHERS = listed("""
    rd ave av blvd ln ct pl sq hwy pkwy str apt bldg fl rm nr tel ext dept univ inc ltd corp co bros jr etc
    jan feb apr aug sep sept oct nov dec
""")
# Letters with stops between them, or a capitalised word with no vowel.
_SHAPE = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]|[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]{1,3}|[A-Z]")
_AFTER = re.compile(r" +[(\"“#]?(\w+)([,.]|$|\n| [\dA-Z](?!\b(?<=I)))?")
_REACH = 40


def is_abbreviation(text: str, stop: int) -> bool:
    """Return whether the text before `stop` ends in the full stop of an abbreviation, and the sentence goes on."""
    if text[stop - 1] != ".":
        return False
    previous, word = ["", "", *text[max(stop - _REACH, 0) : stop - 1].split(" ")][-2:]
    word = word.rpartition("\n")[2].lstrip('("“')
    lower = word.lower()
    is_title = lower in _TITLES
    is_shortened = is_title or lower in _OTHERS or _SHAPE.fullmatch(word)
    if not (is_shortened or lower in _LEADING or lower == "no") or not (
        after := _AFTER.match(text, stop, stop + _REACH)
    ):
        return False
    following = after[1]
    if not is_shortened:
        return lower in _LEADING or following[0].isdigit()
    if not following[0].isupper():
        return True
    # A sentence tends to open with a stop word, and a name to be followed by a comma, a number or another name.
    may_be_name, follows_name = bool(content(following)), previous[:1].isupper()
    if is_title:
        return may_be_name or not follows_name
    return may_be_name and (after[2] is not None or (len(word) == 1 and follows_name))
