from datetime import date

import pytest

from memrepo_dreaming.rules import has_expired
from tests.dreaming.rules.sessions import learned

ADDED = date(2026, 9, 20)


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("my exam is tomorrow", "My exam is on 2026-03-11"),
        ("we moved yesterday", "We moved on 2026-03-09"),
        ("I'm away until tomorrow", "I'm away until 2026-03-11"),
        ("the demo is next Friday", "The demo is next Friday (said on 2026-03-10)"),
        ("I read USA Today", "I read USA Today"),
        ("the helper calls date.today()", "The helper calls date.today()"),
    ],
)
def test_a_relative_date_is_written_out_or_anchored(said: str, text: str) -> None:
    assert learned(f"Remember that {said}") == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Code freeze until 2026-10-05",
        "Code freeze until October 5, don't merge anything to main until then.",
        "Until October 5th, no deploys",
        "The office is closed through 5 Oct 2026",
    ],
)
def test_an_entry_expires_the_day_after_its_end(text: str) -> None:
    assert not has_expired(text, ADDED, date(2026, 10, 5))
    assert has_expired(text, ADDED, date(2026, 10, 6))


@pytest.mark.parametrize(
    "text",
    [
        "Worked at Acme until 2026-10-05",
        "The office was closed until 2026-10-05",
        "Lead at Acme until 2020-05-01",
        "Away until September 1",
        "Birthday is on October 5",
        "The pool is open until October 5 every year",
        "Use npm until 2026-10-05, afterwards use bun",
        "Kim is my manager, on leave until 2026-10-05",
        "Invoices until 2026-10-05 are in the old system",
        "Code freeze until 2026-11-31",
    ],
)
def test_history_and_lasting_facts_never_expire(text: str) -> None:
    assert not has_expired(text, ADDED, date(2030, 1, 1))


def test_an_undated_entry_expires_only_by_a_recent_date_with_its_year() -> None:
    assert has_expired("Code freeze until 2026-10-05", None, date(2026, 12, 1))
    assert not has_expired("Code freeze until October 5", None, date(2026, 12, 1))
    assert not has_expired("Lead at Acme until 2020-05-01", None, date(2026, 12, 1))
