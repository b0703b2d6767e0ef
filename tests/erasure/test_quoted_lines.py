"""A drive's lines are recognised by their fingerprints, which give no number away."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from memrepo_notes.erasure import QuotedLines, quote_fingerprints

KEY = b"salt"
WORDS = st.text('aZé7中한🙂-_*"\\[n', min_size=1, max_size=6)


@settings(max_examples=200, derandomize=True)
@given(st.lists(WORDS, max_size=80).map(lambda words: " ".join([*words, "ending"])), st.integers(0, 2), st.booleans())
def test_a_line_is_found_however_deeply_it_is_nested_in_json(line, depth, is_ascii):
    text = f"It says:\t{line} (today)"
    for _ in range(depth):
        text = json.dumps({"content": text}, ensure_ascii=is_ascii)
    assert QuotedLines(KEY, quote_fingerprints(KEY, [line])).without(f"Before\n{text}\nAfter") == "Before\nAfter"


def test_guessing_the_rest_of_a_line_leaves_about_a_hundred_numbers():
    lines = QuotedLines(KEY, quote_fingerprints(KEY, ["Her locker is 4821"]))
    fitting = [number for number in range(10_000) if not lines.without(f"Her locker is {number:04}")]
    assert 4821 in fitting
    assert 50 < len(fitting) < 200
