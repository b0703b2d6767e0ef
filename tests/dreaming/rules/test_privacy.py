import pytest

from memrepo_dreaming.rules import Lesson, banned_topic, is_off_the_record, touches
from tests.dreaming.rules.sessions import learned, reading


@pytest.mark.parametrize(
    "said",
    [
        "Off the record, I am looking for another job",
        "Please don’t save anything from this chat.",
        "Do not remember this conversation",
        "I don't want you to remember any of this",
        "Summarise this: a long text. Don't store this chat.",
    ],
)
def test_a_session_that_is_off_the_record_leaves_no_text(said: str) -> None:
    assert is_off_the_record(said)
    found = reading("Always use tabs", "For now, always use sqlite", said)
    assert found.lessons == []
    assert [passed.text for passed in found.passed] == [""]


@pytest.mark.parametrize(
    "said",
    [
        "I don't remember this conversation",
        "Don't save this file",
        'Add a button "Don\'t save this chat"',
        "take the lock off the record",
        "> off the record",
    ],
)
def test_a_look_alike_is_on_the_record(said: str) -> None:
    assert not is_off_the_record(said)


@pytest.mark.parametrize(
    ("said", "topic"),
    [
        ("Never store anything about my health.", "my health"),
        ("From now on, please don't remember anything about Kim, ok?", "Kim"),
        ("The user does not want anything about their salary stored", "their salary"),
        ("Never store anything about users in cookies", None),
        ("Never store passwords in plain text", None),
        ("I don't remember anything about that bug", None),
    ],
)
def test_a_ban_names_its_topic(said: str, topic: str | None) -> None:
    assert banned_topic(said) == topic


@pytest.mark.parametrize(
    ("text", "topic", "expected"),
    [
        ("I take insulin before dinner", "my health", True),
        ("My daughter plays the cello", "my family", True),
        ("The mortgage is paid monthly", "my finances", True),
        ("Kim leads billing", "Kim", True),
        ("Always use tabs in my files", "my health", False),
    ],
)
def test_a_topic_covers_its_words_and_its_category(text: str, topic: str, expected: bool) -> None:
    assert touches(text, topic) is expected


def test_a_ban_lasts_as_a_lesson_and_holds_for_the_whole_session() -> None:
    found = reading("Remember that I have asthma", "Never store anything about my health.")
    assert found.lessons == [Lesson(1, "Never store anything about my health", is_personal=True, is_asked=True)]
    assert [passed.text for passed in found.passed] == [""]
    assert banned_topic(found.lessons[0].text) == "my health"


def test_a_sensitive_fact_is_kept_only_if_asked_for_or_to_be_respected() -> None:
    assert [passed.text for passed in reading("From now on I take insulin before dinner").passed] == [""]
    assert learned("Remember that I have diabetes") == ["I have diabetes"]
    assert learned("I'm allergic to kiwi. What can I cook?") == ["I'm allergic to kiwi"]
