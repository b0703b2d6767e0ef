from datetime import date

import pytest

from memrepo_dreaming.lessons.dates import with_dates

TUESDAY = date(2026, 3, 10)


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("we moved yesterday", "we moved on 2026-03-09"),
        ("Yesterday we moved", "On 2026-03-09 we moved"),
        ("Tomorrow is my birthday", "2026-03-11 is my birthday"),
        ("away until tomorrow", "away until 2026-03-11"),
        ("due the day after tomorrow", "due on 2026-03-12"),
        ("yesterday's outage", "the 2026-03-09 outage"),
        ("I fly tomorrow morning", "I fly on the morning of 2026-03-11"),
        ("it broke two weeks ago", "it broke on 2026-02-24"),
        ("the launch is in 3 days", "the launch is on 2026-03-13"),
        ("on call since last Friday", "on call since 2026-03-06"),
        ("the demo is next Tuesday", "the demo is on 2026-03-17"),
        ("I move next week", "I move in the week of 2026-03-16"),
        ("we merged last month", "we merged in 2026-02"),
        ("I retire next year", "I retire in 2027"),
        ("Tomorrow Kim arrives", "On 2026-03-11 Kim arrives"),
        ("Until Tomorrow I am away", "Until 2026-03-11 I am away"),
        ("I fly to Rome tomorrow", "I fly to Rome on 2026-03-11"),
        ("we moved to v2 three days ago", "we moved to v2 on 2026-03-07"),
        ("migramos ayer", "migramos el 2026-03-09"),
        ("la reunión de ayer", "la reunión del 2026-03-09"),
        ("j'ai déménagé hier", "j'ai déménagé le 2026-03-09"),
        ("ich fliege morgen", "ich fliege am 2026-03-11"),
        ("seit gestern krank", "seit 2026-03-09 krank"),
        ("мы переехали вчера", "мы переехали 2026-03-09"),
        ("我明天去上海", "我2026-03-11去上海"),
    ],
)
def test_a_relative_date_is_written_out(said: str, written: str) -> None:
    assert with_dates(said, TUESDAY) == written


@pytest.mark.parametrize(
    "said",
    [
        "call `today` or date.today() in report_today",
        "we ship every Monday",
        "always use today's date in headers",
        "we close the books on the last Friday of the month",
        "I built it in 3 days",
        "corro por la mañana",
        "ich laufe am Morgen",
        "wir nutzen hier uv",
        "मैं कल आया",
    ],
)
def test_what_is_no_particular_day_is_left_alone(said: str) -> None:
    assert with_dates(said, TUESDAY) == said


@pytest.mark.parametrize("said", ["I read USA Today", "I work at Tomorrow Labs", "we plan in Next Year Planner"])
def test_a_name_is_no_date(said: str) -> None:
    assert with_dates(said, TUESDAY) == said


@pytest.mark.parametrize(
    "said",
    [
        "we moved half a year ago",
        "it broke twenty two days ago",
        "it started 1,000 days ago",
        "it broke two or three days ago",
        "it broke 2 to 3 weeks ago",
        "I will start in a day or two",
        "I will retire in a year and a half",
    ],
)
def test_a_part_of_a_count_is_no_date(said: str) -> None:
    assert with_dates(said, TUESDAY) == said


@pytest.mark.parametrize("said", ["I will be out until Frıday", "the demo is next FRİDAY", "it broke fıve days ago"])
def test_a_word_with_a_turkish_i_is_not_taken_for_the_english_one(said: str) -> None:
    assert with_dates(said, TUESDAY) == said


def test_a_date_beyond_the_calendar_is_left_alone() -> None:
    assert with_dates("due tomorrow", date.max) == "due tomorrow"
