import pytest

from memrepo_dreaming.rules import meant, same_words, says_no_more

UV = "billing-api uses uv for dependencies, not pip (uv add, uv run)"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Run the tests, then commit.", "run tests then commit"),
        ("NEVER push to **main**!", "Never push to main"),
        ("Prefers TypeScript", "prefers typescript"),
        ("USE TABS", "Use tabs"),
        ("Has a dog (Rex)", "has dog, Rex"),
        ("Don’t squash", "don't  squash"),
        ("喜欢咖啡。", "喜欢咖啡"),
    ],
)
def test_case_punctuation_and_articles_make_no_difference(one: str, other: str) -> None:
    assert same_words(one) == same_words(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Writes C", "Writes C++"),
        ("Writes C#", "Writes C++"),
        ("The ratio is 1.5", "The ratio is 15"),
        ("The offset is -5", "The offset is 5"),
        ("Pass -f", "Pass -F"),
        ("Query `Orders`", "Query `orders`"),
        ("Start tags with 'a'", "Start tags with 'the'"),
        ("Prefers bun over npm", "Prefers npm over bun"),
        ("Follow plan A", "Follow plan"),
        ("plan a is ready", "plan is ready"),
        ("Has few tests", "Has a few tests"),
        ("The limit is 5 MB", "The limit is 5 Mb"),
        ("Set DEBUG", "Set debug"),
        ("Alert when load > 4", "Alert when load < 4"),
        ("Run git add .", "Run git add"),
        ("No, use tabs", "No use tabs"),
        ("Uses bun?", "Uses bun"),
        ("[x] Rotate the keys", "[ ] Rotate the keys"),
        ("React with 👍", "React with 👎"),
        ("Always sign commits", "Never sign commits"),
        ("Andreas leads billing", "Andrea leads billing"),
    ],
)
def test_a_difference_in_meaning_is_kept(one: str, other: str) -> None:
    assert same_words(one) != same_words(other)
    assert not says_no_more(one, other)
    assert not says_no_more(other, one)


@pytest.mark.parametrize(
    ("text", "known"),
    [
        ("no, we use uv here", UV),
        ("Always use uv", UV),
        ("From now on, use tabs", "Prefers tabs because they are shorter"),
        ("Never push to main", "Don't push to main"),
        ("I'm allergic to kiwi", "The user is allergic to kiwi"),
    ],
)
def test_a_lesson_that_adds_nothing_is_known(text: str, known: str) -> None:
    assert says_no_more(text, known)


@pytest.mark.parametrize(
    ("text", "known"),
    [
        ("We use pip here", UV),
        ("Never use uv", UV),
        ("Use tabs", "Use tabs in Makefiles"),
        ("Use tabs", "Use tabs (in Makefiles)"),
        ("Use tabs", "Use tabs. Except in YAML"),
        ("Use tabs in Makefiles", "Use tabs"),
        ("I prefer tabs", "Kim prefers tabs"),
        ("Use Python 3.12", "Uses Python 3.11"),
        ("Never squash", "Does not always squash"),
    ],
)
def test_a_lesson_that_says_something_else_is_not_known(text: str, known: str) -> None:
    assert not says_no_more(text, known)


@pytest.mark.parametrize(
    ("about", "entry"),
    [
        ("my daughter has asthma", "My daughter Mira has asthma"),
        ("I prefer npm", "Prefers npm over yarn"),
        ("I live in Lisbon", "Lives in Lisbon, near the river"),
        ("my phone number", "Phone number is 555 0100"),
        ("tabs", "Never use tabs"),
        ("Kim", "Kim leads billing"),
        ("我喜欢咖啡", "用户喜欢咖啡。"),
    ],
)
def test_the_entry_that_is_named_is_meant(about: str, entry: str) -> None:
    assert meant(about, ["Deploys on Fridays", entry]) == [1]


@pytest.mark.parametrize(
    ("about", "entry"),
    [
        ("I prefer npm", "Prefers bun over npm"),
        ("I prefer npm", "Never use npm"),
        ("I prefer npm", "Kim prefers npm"),
        ("I prefer npm", "Prefers npm; Kim owns the registry"),
        ("npm", "The npm registry mirror is at npm.example.com"),
        ("my address", "Email address is sam@example.com"),
        ("everything", "Logs everything"),
        ("我喜欢咖啡", "不喜欢咖啡"),
    ],
)
def test_an_entry_that_only_holds_the_words_is_not_meant(about: str, entry: str) -> None:
    assert meant(about, [entry]) == []


def test_twins_are_all_meant_and_rivals_are_not() -> None:
    assert meant("I live in Oslo", ["Lives in Oslo", "lives in Oslo."]) == [0, 1]
    assert meant("tabs", ["Use tabs in Makefiles", "Use tabs in Go"]) == []
