import sys
from unittest.mock import Mock

import pytest

from memrepo_notes.text.restatements import RestatementIndex


@pytest.mark.parametrize(
    ("removed", "text"),
    [
        ("Prefers bun over npm", "Always use bun instead of npm"),
        ("Prefers bun over npm", "We use bun here"),
        ("Prefers bun over npm", "Never use npm"),
        ("Prefers tabs", "Always indent with tabs"),
        ("Lives in Lisbon", "I live in Lisbon, near the river"),
        ("Runs ruff before every commit", "Always run ruff before committing"),
        ("Is allergic to peanuts", "I have a peanut allergy"),
        ("Bevorzugt kurze Antworten", "Bitte immer kurz antworten"),
        ("Живёт в Казани", "Я живу в Казани"),
        ("喜欢喝咖啡", "我每天都喜欢喝咖啡"),
        ("Always do it", "always do it!"),
    ],
)
def test_a_removed_entry_is_known_in_other_words(removed: str, text: str) -> None:
    assert RestatementIndex(["Owns a kayak", removed]).of(text) == [1]


@pytest.mark.parametrize(
    ("removed", "text"),
    [
        ("Always use the staging cluster", "Always use the formatter"),
        ("Prefers bun over npm", "Prefers tea over coffee"),
        ("Never commit generated code", "Keep the code short"),
        ("Bevorzugt immer Tee", "Bevorzugt immer Tabs"),
        ("我喜欢咖啡", "我喜欢跑步"),
    ],
)
def test_common_words_are_no_restatement(removed: str, text: str) -> None:
    assert RestatementIndex([removed]).of(text, loosely=True) == []


@pytest.mark.parametrize(
    ("removed", "text"),
    [
        ("Lives in Lisbon", "The Lisbon office closes at six on Fridays"),
        ("Lives in Lisbon", "Lives in a flat"),
        ("Prefers bun over npm", "The npm registry mirror needs a token"),
    ],
)
def test_one_word_in_passing_is_a_restatement_only_within_a_session(removed: str, text: str) -> None:
    assert RestatementIndex([removed]).of(text) == []
    assert RestatementIndex([removed]).of(text, loosely=True) == [0]


def test_many_entries_of_one_pattern_are_told_apart_without_comparing_each(monkeypatch: pytest.MonkeyPatch) -> None:
    module = sys.modules[RestatementIndex.__module__]
    monkeypatch.setattr(module, "_restates", compare := Mock(wraps=module._restates))
    index = RestatementIndex(f"The billing service s{number} logs errors" for number in range(3000))
    assert all(index.of(f"Billing service s{number} logs its errors") == [number] for number in range(1000))
    assert compare.call_count == 1000
