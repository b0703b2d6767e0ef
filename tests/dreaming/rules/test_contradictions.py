"""What the rules take for a contradiction, and the look-alikes that they must not."""

import pytest

from memrepo_dreaming.rules.contradictions import find_contradictions


@pytest.mark.parametrize(
    "texts",
    [
        ("Always use tabs", "Never use tabs"),
        ("Always squash commits.", "Don't squash commits."),
        ("Kim likes tea", "Kim does not like tea"),
        ("Prefers bun over npm", "Prefers npm over bun"),
        ("Use tabs, not spaces", "Use spaces instead of tabs"),
        ("The standup is at 9:00", "The standup is at 10:00.", "the standup is at 9:30"),
        ("Standup is at 9am", "Standup is at 9pm"),
        ("The timeout is 30 seconds", "The timeout is 60 seconds"),
        ("The retro is on Mondays", "The retro is on Fridays"),
        ("My timezone is CET", "My timezone is PST"),
    ],
)
def test_other_answers_to_one_question_contradict_each_other(texts):
    assert find_contradictions([*texts, "Likes long walks"]) == [list(range(len(texts)))]


@pytest.mark.parametrize(
    "texts",
    [
        ("Never use tabs", "Do not use tabs"),
        ("Use tabs, not spaces", "Use tabs"),
        ("Always use tabs in Go", "Never use tabs in Python"),
        ("Sometimes works on Fridays", "Sometimes does not work on Fridays"),
        ("Prefers bun over npm", "Prefers bun over yarn"),
        ("Uses tabs", "Uses vim"),
        ("Port 80 is open", "Port 81 is open"),
        ("Kim is 30", "Kim is 180cm"),
        ("Kim is 30", "Lee is 31"),
        ("My sister is Anna", "My sister is Bea"),
        ("Lives in Tallinn", "Lives in Estonia"),
        ("Standup is at 9:00", "Standup is at 09:00"),
        ("Standup is at 9:00 on Mondays", "Standup is at 10:00 on Fridays"),
        ("Standup is not at 9:00", "Standup is not at 10:00"),
        tuple(f"The reading is {number}" for number in range(4)),
    ],
)
def test_what_can_be_true_together_is_no_contradiction(texts):
    assert find_contradictions(texts) == []
