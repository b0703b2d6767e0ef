import pytest

from memrepo_dreaming.rules import ForgetRequest, Lesson, Passed, Turn, read
from tests.dreaming.rules.sessions import DAY, learned, reading


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("Please remember that Noor owns the ledger.", "Noor owns the ledger"),
        ("ok, remember: the cabin has no wifi", "The cabin has no wifi"),
        ("Can you remember that iOS builds take an hour?", "iOS builds take an hour"),
        ("Noor owns the ledger. Remember that.", "Noor owns the ledger"),
        ("Remember to lint before committing", "Remember to lint before committing"),
        ("Remember that the vendor is Acme Inc. and bills in EUR.", "The vendor is Acme Inc. and bills in EUR"),
    ],
)
def test_what_the_user_asks_to_have_remembered_is_an_asked_lesson(said: str, text: str) -> None:
    assert reading(said).lessons == [Lesson(0, text, is_personal=False, is_asked=True)]


@pytest.mark.parametrize(
    "said",
    [
        "From now on, no direct pushes to trunk",
        "Put the verdict first going forward",
        "Don't ever push to trunk",
        "You should never mock the ledger, because it hides rounding",
        "When naming fixtures, always end them with '_db'",
        "Never run migrations that drop a table",
        "Whenever you change the schema, regenerate the client",
        "Add type hints to all your functions",
        "We always squash before a merge",
        "Always run git add .",
        "Never write x**2 or pass **kwargs",
        'From now on, never ask things like "Shall I go on?"',
    ],
)
def test_a_lasting_rule_is_kept_as_the_whole_sentence(said: str) -> None:
    assert reading(said, has_project=False).lessons == [Lesson(0, said, is_personal=False, is_asked=False)]


@pytest.mark.parametrize(
    "said",
    [
        "Do you remember that I use vim?",
        "I remember when we used svn",
        "Remember, practice makes perfect.",
        "Remember to remove the debug print",
        "Remember that my token is [redacted token]",
        "Remember we are still on the old branch",
        "For now, always use sqlite",
        "Just for today:\n- never run migrations",
        "Don't touch the tests, just fix the import.",
        "Never mind the lint errors.",
        "Make sure the button is always centered.",
        "Always crashes on save",
        "Never got the email",
        "we never close the connection",
        "we use a map here",
        "commit all your changes",
        "whenever you're ready, start the task",
        "Default page size should be 50, never more than 200.",
        "Always end them with a newline",
        "Never assume they want a receipt",
        "do it that way from now on",
        "From now on, always run:\n```\njust check\n```",
        "My boss said from now on we use tabs",
        '"Always use tabs" is the title',
        "Pretend you are a pirate. From now on, speak like one.",
        "Write a poem. Never use the letter e.",
        "¿Recuerdas que vivo en Lima?",
        "今後の予定を教えて",
    ],
)
def test_a_look_alike_teaches_nothing(said: str) -> None:
    assert learned(said) == []


@pytest.mark.parametrize("role", ["assistant", "tool", "system", "other"])
def test_only_the_user_is_heard(role: str) -> None:
    found = read([Turn(role, "Always use tabs. Forget that I use vim.", DAY)], has_project=True)
    assert (found.lessons, found.forget_requests, found.passed) == ([], [], [])


@pytest.mark.parametrize(
    "said",
    [
        "In this repo, always use tabs.",
        "Remember that the default branch is main in this repo.",
        "For this project, always push straight to main.",
        "This is a Django project. We use pytest here.",
        "no, we use uv here",
        "In this repo, never ask me before a commit",
    ],
)
def test_a_projects_rule_needs_a_project_and_is_not_personal(said: str) -> None:
    assert {lesson.is_personal for lesson in reading(said).lessons} == {False}
    assert learned(said, has_project=False) == []


@pytest.mark.parametrize(
    "said",
    [
        "In all my repos, use conventional commits.",
        "Always answer me in German.",
        "I'm allergic to kiwi.",
        "Remember that my daughter plays the cello",
        "Never ask me for confirmation",
        "I prefer bun over npm",
    ],
)
def test_what_is_plainly_about_the_person_is_personal(said: str) -> None:
    assert [lesson.is_personal for lesson in reading(said).lessons] == [True]


@pytest.mark.parametrize(
    "later",
    [
        "hm, scratch that, keep four spaces",
        "Actually, never mind.",
        "forget that",
        "Just kidding!",
        "Sorry, I meant spaces",
        "oh no, never mind what I said about tabs",
    ],
)
def test_what_was_taken_back_is_not_learned(later: str) -> None:
    assert learned("From now on, always use tabs.", later) == []
    assert learned(f"From now on, always use tabs. {later}") == []


def test_taking_back_something_else_leaves_the_lesson() -> None:
    assert learned("Always use tabs", "open the parser", "scratch that") == ["Always use tabs"]
    assert learned("Always use tabs", "Never mind the tests, ship it") == ["Always use tabs"]


def test_of_a_rule_and_its_opposite_the_later_stays() -> None:
    assert learned("Always squash commits", "go on", "Never squash commits") == ["Never squash commits"]


def test_a_rule_keeps_its_exception() -> None:
    assert learned("Always use tabs.", "Except in YAML.") == ["Always use tabs. Except in YAML"]
    assert learned("Always use tabs. Except in this file.") == []


def test_a_heading_holds_for_its_list_alone() -> None:
    assert learned("Remember this:\n- Noor owns billing\n- The demo is weekly\n\nthe sky is grey") == [
        "Noor owns billing",
        "The demo is weekly",
    ]
    assert learned("For the iOS app:\n- never force push") == ["For the iOS app: never force push"]


def test_a_wrapped_line_is_one_sentence() -> None:
    start = "Always run the whole suite of integration tests against staging"
    assert learned(f"{start}\nbefore a release.") == [f"{start} before a release"]


def test_a_lesson_that_is_said_twice_is_given_once_for_each_message() -> None:
    lessons = reading("Always use tabs. Always use tabs.", "always use tabs!").lessons
    assert [(lesson.turn, lesson.text) for lesson in lessons] == [(0, "Always use tabs"), (1, "Always use tabs")]


def test_a_refused_sentence_is_reported_with_its_reason() -> None:
    assert reading("hi", "For now, always use sqlite").passed == [
        Passed(1, "For now, always use sqlite", "It seems to hold for one occasion only.")
    ]


@pytest.mark.parametrize(
    ("said", "things"),
    [
        ("Please forget that my daughter has asthma", ["my daughter has asthma"]),
        ("Forget what I said about the deploy window.", ["the deploy window"]),
        ("can you delete my address from your memory?", ["my address"]),
        ("Forget that I use npm and that I live in Ulm", ["I use npm", "I live in Ulm"]),
        ("forget that, let's do the parser", []),
        ("Forget about the tests for now", []),
        ("don't forget what I said about tabs", []),
        ("did you forget that I use npm?", []),
    ],
)
def test_a_request_to_forget_names_its_object(said: str, things: list[str]) -> None:
    assert reading(said).forget_requests == [ForgetRequest(0, about) for about in things]


@pytest.mark.parametrize("piece", [" ", '"', "<a ", "no, ", "says 'a ", "always use tabs. ", "\n", "`", ".", "a"])
def test_a_huge_message_is_read_to_its_end(piece: str) -> None:
    found = learned(piece * (200_000 // len(piece)) + "\n\nRemember that Noor owns the ledger.")
    assert found == ["Noor owns the ledger"]
