import time
from datetime import date

import pytest

from memrepo_dreaming.meaning.contradiction import matters, replaces
from memrepo_dreaming.meaning.lifetime import is_preference, why_over
from memrepo_dreaming.meaning.retraction import is_meant
from memrepo_dreaming.meaning.sameness import covers, gist, terms


def ask_everything(text: str) -> None:
    gist(text)
    terms(text)
    matters(text)
    is_preference(text)
    why_over(text, date(2026, 1, 1), date(2027, 1, 1))
    covers(text, "Uses tabs")
    is_meant("tabs", text)
    assert not replaces(text, text)


@pytest.mark.parametrize("piece", ["a", "`", "*a ", " 'a", " . x", "tabs, ", "not ", "字", "\u0301"])
def test_a_very_long_line_takes_no_more_than_its_length(piece: str) -> None:
    start = time.process_time()
    ask_everything(piece * (30_000 // len(piece)))
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    "text", ["", " ", ",", "``", '""', "the", "I", "the user", "not", "in ,", "use x as", "please"]
)
def test_a_fragment_is_no_error(text: str) -> None:
    ask_everything(text)
