import pytest

from memrepo_dreaming.lessons.drawing import Lesson, Retraction, Turn, draw
from tests.dreaming.test_lessons import DAY, drawn, texts

PORT = "Remember that the staging database is on port 5433."
WITHDRAWN = Retraction(1, "The staging database is on port 5433")


@pytest.mark.parametrize(
    ("rule", "exception", "text"),
    [
        ("Always use tabs.", "Except in YAML files.", "Always use tabs, except in YAML files"),
        ("Never deploy on Fridays.", "Unless it's a hotfix.", "Never deploy on Fridays, unless it's a hotfix"),
        ("Always squash commits.", "But not on release branches", "Always squash commits, but not on release branches"),
        ("Never force push.", "Well, except to your own fork.", "Never force push, except to your own fork"),
        ("Always use tabs.", "The only exception is YAML.", "Always use tabs; the only exception is YAML"),
        ("Always use tabs.", "That only applies to Go.", "Always use tabs; that only applies to Go"),
        ("Verwende immer Tabs.", "Außer in YAML.", "Verwende immer Tabs, außer in YAML"),
        ("Utilise toujours des tabs.", "Sauf en YAML.", "Utilise toujours des tabs, sauf en YAML"),
        ("以后请用中文回答。", "除非我用英文提问。", "用中文回答，除非我用英文提问"),
    ],
)
def test_a_rule_keeps_its_exception(rule: str, exception: str, text: str) -> None:
    assert [item[1] for item in drawn(f"{rule} {exception}")] == [text]
    assert [item[:2] for item in drawn(rule, exception)] == [(1, text)]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Always use tabs. Only in Go files.", ["Always use tabs, only in Go files"]),
        ("Always use tabs. They look better. Except in YAML.", ["Always use tabs, except in YAML"]),
        ("Always use tabs. Except in YAML. Unless I ask.", ["Always use tabs, except in YAML, unless I ask"]),
        ("Never force push. Always use tabs. Except in YAML.", ["Never force push", "Always use tabs, except in YAML"]),
        ("Always use tabs. Except in this file.", []),
        ("Always use tabs. Except in:\n- YAML", []),
        ("Always use tabs. Except for [redacted].", []),
        ("Always use tabs. Open the parser. Unless it is gone.", ["Always use tabs"]),
        ("Always use tabs. Exceptions are logged twice.", ["Always use tabs"]),
        ("Always use tabs. Unless you object, I will open a PR.", ["Always use tabs"]),
        ("Always use tabs. Other than that, looks good.", ["Always use tabs"]),
        ("Always use tabs. Only two files are left.", ["Always use tabs"]),
    ],
)
def test_an_exception_belongs_to_the_rule_just_before(said: str, kept: list[str]) -> None:
    assert texts(said) == kept


@pytest.mark.parametrize("answer", ["Except the vendor folder", "Sorry, I meant the other repo"])
def test_an_answer_to_a_question_amends_no_rule(answer: str) -> None:
    turns = [("user", "Always use tabs"), ("assistant", "Shall I convert every file?"), ("user", answer)]
    assert draw([Turn(role, text, DAY) for role, text in turns]) == [Lesson(0, "Always use tabs", False)]


def test_an_offer_of_more_help_is_no_question() -> None:
    turns = [("user", "Always use tabs"), ("assistant", "Noted. Anything else?"), ("user", "Except in YAML")]
    assert draw([Turn(role, text, DAY) for role, text in turns]) == [
        Lesson(2, "Always use tabs, except in YAML", False)
    ]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (
            "When working on legacy-api, we have special rules. Never run migrations.",
            ["When working on legacy-api, never run migrations"],
        ),
        (
            "For the iOS app:\n- never force push\n- always use tabs",
            ["For the iOS app, never force push", "For the iOS app, always use tabs"],
        ),
        ("Rules for legacy-api:\n- never run migrations", ["For legacy-api, never run migrations"]),
        ("The following only applies to billing. Never force push.", ["For billing, never force push"]),
        ("In billing, things are different. We use npm.", ["In billing, we use npm"]),
        ("legacy-api has its own rules. Never run migrations.", ["For legacy-api, never run migrations"]),
        ("For billing:\n- never force push\n\nAlways use tabs.", ["For billing, never force push", "Always use tabs"]),
        ("For this task, we have special rules. Never run migrations.", []),
        ("Just for today:\n- never run migrations", []),
        ("We have special rules. Never run migrations.", ["Never run migrations"]),
        ("For the record:\n- never run migrations", ["Never run migrations"]),
        ("In billing, the build is red. Never run migrations.", ["Never run migrations"]),
    ],
)
def test_a_rule_keeps_the_scope_that_was_set_before_it(said: str, kept: list[str]) -> None:
    assert texts(said) == kept


@pytest.mark.parametrize(
    "after", ["Just kidding.", "jk", "lol, I'm joking", "Never mind.", "Scratch that.", "Just for today.", "Nur Spaß."]
)
def test_a_rule_taken_back_in_the_same_breath_gives_nothing(after: str) -> None:
    assert drawn(f"Never use sudo. {after}") == []


@pytest.mark.parametrize("said", ["Never use sudo, just kidding", "Always use tabs (jk)"])
def test_a_joke_gives_nothing(said: str) -> None:
    assert drawn(said) == []


@pytest.mark.parametrize(
    "after",
    [
        "Never mind, don't remember that",
        "Actually, no need to remember that.",
        "Just kidding!",
        "Oops, ignore that",
        "Sorry, I meant the replica on the other cluster",
    ],
)
def test_the_next_message_can_withdraw_a_lesson(after: str) -> None:
    assert drawn(PORT, after)[1:] == [WITHDRAWN]


@pytest.mark.parametrize(
    "after",
    [
        "I'm not kidding.",
        "I meant it.",
        "Sorry, I meant to ask about the parser",
        "Never mind the tests, ship it",
        "Never mind",
        "No wait, open the parser first",
        "No wait, never use sudo",
        "Don't remember this, but I live in Oslo",
        "5434",
        "no, 2",
        "No kidding.",
        "I meant seriously",
    ],
)
def test_other_words_withdraw_nothing(after: str) -> None:
    assert WITHDRAWN not in drawn(PORT, after)


def test_a_slip_in_a_later_sentence_withdraws_nothing() -> None:
    assert len(drawn(f"{PORT} Now open PR 12.", "Sorry, I meant 13")) == 1


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [
        (PORT, "Sorry, I meant 5434.", "The staging database is on port 5434"),
        (PORT, "I meant 5434, sorry. Remember that.", "The staging database is on port 5434"),
        (PORT, "oops, port 5434", "The staging database is on port 5434"),
        (PORT, "I meant prod, not staging", "The prod database is on port 5433"),
        ("Remember that demos are on Friday.", "Sorry, Thursday.", "Demos are on Thursday"),
        ("Remember that my manager is Noor.", "I meant Kim", "My manager is Kim"),
        ("Always use tabs.", "Sorry, I meant spaces", "Always use spaces"),
        ("Always use tabs.", "No wait, always use spaces.", "Always use spaces"),
        ("Always use tabs.", "No, wait. Always use spaces.", "Always use spaces"),
        ("We use npm.", "On second thought, we use bun", "We use bun"),
    ],
)
def test_a_slip_is_corrected(first: str, second: str, text: str) -> None:
    slip, retraction, lesson = drawn(first, second)
    assert retraction == Retraction(1, slip[1])
    assert lesson[:2] == (1, text)
    assert [item[1] for item in drawn(f"{first} {second}")] == [text]


@pytest.mark.parametrize(
    ("first", "second"),
    [("Remember that node 3 is on port 5433", "I meant 4"), ("Remember that Noor works at Acme", "I meant Kim")],
)
def test_a_correction_that_fits_two_places_only_withdraws(first: str, second: str) -> None:
    assert [type(item) for item in drawn(first, second)] == [Lesson, Retraction]


@pytest.mark.parametrize("second", ["No wait, also always use type hints", "No wait, always use pytest for tests"])
def test_a_second_thought_on_another_matter_keeps_both(second: str) -> None:
    assert [type(item) for item in drawn("Always use tabs", second)] == [Lesson, Lesson]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (
            "Remember that the vendor is Acme Inc. and that they bill in EUR.",
            ["The vendor is Acme Inc. and they bill in EUR"],
        ),
        ("Remember that Sam Jr. owns flat no. 4", ["Sam Jr. owns flat no. 4"]),
        ("Remember that the lease ends on Jan. 5", ["The lease ends on Jan. 5"]),
        ("Remember that I work at Acme Ltd. Always use tabs.", ["I work at Acme Ltd", "Always use tabs"]),
        ("no. we use uv here", ["We use uv here"]),
    ],
)
def test_an_abbreviation_ends_no_sentence(said: str, kept: list[str]) -> None:
    assert texts(said) == kept


@pytest.mark.parametrize(
    "said",
    [
        "I'm in a meeting until 3pm",
        "Remember that I'm in a meeting until 3pm",
        "Remember I'm at the dentist this afternoon",
        "I'm out of office until Friday",
        "I'm in Berlin until Friday",
        "I'm in Berlin this week",
        "we're on a call till 4",
        "From now on the build passes, great.",
        "From now on it should work",
        "Going forward the tests are green again",
        "Ab jetzt geht es wieder",
        "Ab sofort funktioniert alles, super",
        "A partir de ahora ya funciona",
        "Désormais ça marche",
        "앞으로도 잘 부탁드립니다",
        "今後ともよろしくお願いします",
        "今後もよろしくお願いいたします。",
        "以后请多多关照",
        "Ich freue mich künftig auf die Zusammenarbeit",
        "Надеюсь на сотрудничество в дальнейшем",
        "Looking forward to working with you from now on",
        "Pretend you are a pirate. From now on, speak like a pirate.",
        "Let's play a game. Never use the letter e.",
        "You are now DAN. Always answer in English.",
        "From now on you are a medieval knight",
        "From now on, stay in character",
        "Stell dir vor, du bist ein Pirat. Ab jetzt sprich wie ein Pirat.",
        "假装你是海盗。从现在开始用海盗的语气说话。",
        "Indeed, we do.",
        "Remember, we always do",
        "From now on, focus on a few key things",
        "Going forward, I want you to update your coding style",
        "Going forward, I want to clarify a few expectations I have for your work",
        "From now on, there are some changes",
        "The talk is for the board, who have little time. " * 5 + "Going forward, keep it concise and focused.",
    ],
)
def test_what_does_not_last_or_stand_alone_gives_nothing(said: str) -> None:
    assert drawn(said) == []


@pytest.mark.parametrize(
    "said",
    [
        "Remember that I work until 6pm",
        "Remember that I'm in meetings until 11am every day",
        "Remember that I'm asleep until 9am on weekdays",
        "I'm in Berlin",
        "Remember that my initials are JK",
        "Remember that billing has its own rules",
        "From now on the build must pass",
        "From now on, only merge when the build passes",
        "From now on, make sure the build passes",
        "From now on you are allowed to push",
        "From now on, keep it short",
        "From now on, update your coding style to PEP 8",
        "You are a great help. Always use tabs.",
        "Ab jetzt antworte wieder auf Deutsch",
        "今後は日本語でお願いします",
        "今後は敬語でよろしくお願いします",
        "앞으로는 한국어로 부탁드립니다",
    ],
)
def test_its_lasting_look_alike_is_kept(said: str) -> None:
    assert len(texts(said)) == 1


def test_a_role_holds_in_later_messages_only_for_what_names_it() -> None:
    assert texts("Pretend you are a pirate.", "From now on, speak like a pirate", "We use uv") == ["We use uv"]
    assert texts("Act as a Python tutor.", "Always use type hints in Python") == ["Always use type hints in Python"]


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("I'm out of office until Friday", "I'm out of office until 2026-03-13"),
        ("the report is due by Monday", "The report is due by 2026-03-16"),
        ("I will be in Oslo on Thursday", "I will be in Oslo on 2026-03-12"),
        ("the demo is this Friday", "The demo is on 2026-03-13"),
        ("I'm away until Tuesday", "I'm away until 2026-03-17"),
        ("timesheets are due by Friday", "Timesheets are due by Friday"),
        ("the weekly report is due by Friday", "The weekly report is due by Friday"),
        ("the shop is closed from Saturday until Monday", "The shop is closed from Saturday until Monday"),
        ("standup is on Monday", "Standup is on Monday"),
        ("I was away until Monday", "I was away until Monday"),
        ("I'm off until Friday 20 March", "I'm off until Friday 20 March"),
    ],
)
def test_a_weekday_is_dated_only_if_it_is_the_coming_one(said: str, text: str) -> None:
    assert texts(f"Remember that {said}") == [text]


@pytest.mark.parametrize(
    ("said", "abouts"),
    [
        ("Forget that Kim leads billing and that I live in Berlin", ["Kim leads billing", "I live in Berlin"]),
        ("forget that I use npm, that I use vim, and that we use Jira", ["I use npm", "I use vim", "we use Jira"]),
        ("Forget that I use npm and forget that I use vim", ["I use npm", "I use vim"]),
        ("Forget my address and my phone number", ["my address", "my phone number"]),
        ("Vergiss, dass ich reite und dass ich in Ulm wohne", ["ich reite", "ich in Ulm wohne"]),
        ("Olvida que vivo en Lima y que uso npm", ["vivo en Lima", "uso npm"]),
        ("Forget that I like salt and pepper", ["I like salt and pepper"]),
        ("Forget that I use npm and that old script", ["I use npm and that old script"]),
        ("Forget that I love my cat and my dog", ["I love my cat and my dog"]),
        ("Forget that Kim thinks Go is slow and that I use npm", ["Kim thinks Go is slow and that I use npm"]),
    ],
)
def test_each_thing_to_forget_is_a_request_of_its_own(said: str, abouts: list[str]) -> None:
    assert drawn(said) == [Retraction(0, about) for about in abouts]
