import time
from datetime import date

import pytest

from memrepo_dreaming.lessons.drawing import Lesson, Retraction, Turn, draw

DAY = date(2026, 3, 10)


def drawn(*messages: str) -> list[Lesson | Retraction]:
    return draw([Turn("user", message, DAY) for message in messages])


def texts(*messages: str) -> list[str]:
    return [item.text for item in drawn(*messages) if isinstance(item, Lesson)]


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("Please remember that Noor owns the ledger.", "Noor owns the ledger"),
        ("Remember: the cabin has no wifi", "The cabin has no wifi"),
        ("don't forget that Ola is our customer success lead", "Ola is our customer success lead"),
        ("note for the future: the VPN drops after 8 hours", "The VPN drops after 8 hours"),
        ("Can you remember that I'm allergic to kiwi?", "I'm allergic to kiwi"),
        ("Mira, from now on I'd like you to reply in Welsh.", "Reply in Welsh"),
        ("put the verdict first from now on", "Put the verdict first"),
        ("From now on, if a build fails, tell me first", "If a build fails, tell me first"),
        ("Noor owns the ledger. Remember that.", "Noor owns the ledger"),
        ("Remember that Noor said: the freeze starts on 1 June", "Noor said: the freeze starts on 1 June"),
        ("remember that iOS builds take an hour", "iOS builds take an hour"),
        ("Remember that my exam is tomorrow", "My exam is on 2026-03-11"),
        ("\ufeffDon’t forget\u00a0that I’m left-handed！\r\n", "I'm left-handed"),
    ],
)
def test_what_the_user_asks_for_is_kept_without_the_asking(said: str, text: str) -> None:
    assert drawn(said) == [Lesson(0, text, True)]


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("no, we use uv here", "We use uv here"),
        ("pnpm not npm", "pnpm not npm"),
        ("ugh, stop apologizing", "Stop apologizing"),
        ("no emojis pls", "No emojis"),
        ("i told you not to use default exports", "Don't use default exports"),
        ("you keep adding banners, stop", "Stop adding banners"),
        ("why did you use requests? we use httpx", "We use httpx"),
        ("im on windows", "Im on windows"),
        ("no, money is stored in cents", "Money is stored in cents"),
        ("dont bump the version, CI does that", "Dont bump the version, CI does that"),
        ("In this repo, never force push", "In this repo, never force push"),
        ("never mock the ledger, because it hides rounding", "Never mock the ledger, because it hides rounding"),
        ("always run ```just check``` before committing", "Always run `just check` before committing"),
        ("we moved to Postgres 16 yesterday", "We moved to Postgres 16 on 2026-03-09"),
    ],
)
def test_a_rule_or_correction_is_kept_unasked(said: str, text: str) -> None:
    assert drawn(said) == [Lesson(0, text, False)]


@pytest.mark.parametrize(
    "said",
    [
        "do you remember that I use vim?",
        "I remember when we used svn",
        "what if we always used tabs",
        "for now, always use sqlite",
        "remember to close the file in this function",
        "Remember, practice makes perfect.",
        "never hesitate to ask",
        "never mind",
        "remember that my token is [redacted]",
        "Off the record: I prefer the old team. We use Jira.",
        "don't remember this, but I live in Oslo",
        "always print the total at the end",
        "add a retry flag. never retry on 404",
        "use a dict instead of a list",
        "add docstrings to all functions",
        "ci is red",
        "the project is moving forward",
        "never do that again",
        "always end them with a newline",
        "From now on, always run:\n```\njust check\n```",
        'always stop when the tool says "this cannot be undone"',
        "forget it",
        "I always forget that flag",
        "don't forget",
        "forget that, let's do the parser",
        "free the buffer and remove it from memory",
        "¿Recuerdas que vivo en Lima?",
        "你记住了吗",
        "今後の予定を教えて",
        "vergiss es",
    ],
)
def test_a_look_alike_gives_nothing(said: str) -> None:
    assert drawn(said) == []


@pytest.mark.parametrize("role", ["assistant", "tool", "system", "other"])
def test_only_the_user_teaches(role: str) -> None:
    assert draw([Turn(role, "Remember that Noor owns the ledger. Forget that I use vim.", DAY)]) == []


def test_a_pronoun_takes_its_meaning_from_the_sentence_before() -> None:
    assert texts("Let's talk about test names. Always end them with _spec.") == ["Always end test names with _spec"]


def test_a_cue_holds_for_the_list_under_it() -> None:
    said = "Remember this:\n- Noor owns the ledger\n- demos are on Friday\n\nthe sky looks grey"
    assert texts(said) == ["Noor owns the ledger", "Demos are on Friday"]


def test_a_restatement_is_kept_once() -> None:
    assert drawn("always use tabs", "From now on, use tabs.") == [Lesson(0, "Always use tabs", True)]


@pytest.mark.parametrize(
    "rules",
    [
        ["Tabs, not spaces", "Spaces, not tabs"],
        ["Always mark helpers with 'h_'", "Always mark helpers with '_h'"],
        ["Always wrap at 80", "Always wrap at 100"],
        ["Always squash commits", "Never squash commits"],
    ],
)
def test_rules_that_differ_are_all_kept_in_order(rules: list[str]) -> None:
    assert texts(*rules) == rules


def test_a_rule_that_returns_comes_last() -> None:
    assert texts("always squash", "never squash", "always squash") == ["Never squash", "Always squash"]


def test_a_long_rule_loses_only_its_reason() -> None:
    assert texts("Always squash commits before a merge, because " + "it reads well and " * 20 + "so on") == [
        "Always squash commits before a merge"
    ]


@pytest.mark.parametrize(
    ("said", "about"),
    [
        ("forget that I prefer npm", "I prefer npm"),
        ("Please forget what I said about the deploy window.", "the deploy window"),
        ("stop remembering my old address", "my old address"),
        ("can you delete my old address from your memory?", "my old address"),
    ],
)
def test_a_request_to_forget_names_its_object(said: str, about: str) -> None:
    assert drawn(said) == [Retraction(0, about)]


def test_scratch_that_withdraws_only_the_lesson_just_before() -> None:
    assert drawn("always use tabs", "scratch that")[1:] == [Retraction(1, "Always use tabs")]
    assert drawn("always use tabs", "open the parser", "scratch that")[1:] == []


def test_a_sentence_can_forget_and_teach() -> None:
    assert drawn("forget that I use npm, I use bun") == [Retraction(0, "I use npm"), Lesson(0, "I use bun", False)]


@pytest.mark.parametrize(
    ("remember", "fact", "henceforth", "forget"),
    [
        ("Recuerda que vivo en Lima.", "Vivo en Lima", "A partir de ahora usa tabs", "Olvida que vivo en Lima"),
        ("Lembre-se de que moro em Faro", "Moro em Faro", "De agora em diante, use tabs", "Esqueça que moro em Faro"),
        ("Retiens qu'on vit à Lyon", "On vit à Lyon", "Désormais, sois bref", "Oublie que je vis à Lyon"),
        ("Merk dir, dass ich reite", "Merk dir, dass ich reite", "Antworte ab jetzt kurz", "Vergiss, dass ich reite"),
        ("Ricordati che vivo a Roma", "Vivo a Roma", "D'ora in poi sii breve", "Dimentica che vivo a Roma"),
        ("Onthoud: ik woon in Ede", "Ik woon in Ede", "Antwoord voortaan kort", "Vergeet dat ik in Ede woon"),
        ("Zapamiętaj, że mam kota", "Mam kota", "Od teraz pisz krótko", "Zapomnij, że mam kota"),
        ("Запомни, что я веган", "Я веган", "Впредь отвечай кратко", "Забудь, что я веган"),
        ("Запам'ятай, що я веган", "Я веган", "Відтепер відповідай коротко", "Забудь, що я веган"),
        ("Unutma, kedim var", "Kedim var", "Bundan sonra kısa yaz", "Kedim olduğunu unut"),
        ("تذكر: أنا نباتي", "أنا نباتي", "من الآن فصاعداً أجب بالعربية", "انس أنني أعيش في عمان"),
        ("मैं शाकाहारी हूँ, याद रखना।", "मैं शाकाहारी हूँ", "अब से हिंदी में लिखो", "भूल जाओ कि मैं शाकाहारी हूँ"),
        ("Ingat bahwa saya vegan", "Saya vegan", "Mulai sekarang jawab singkat", "Lupakan bahwa saya vegan"),
        ("Hãy nhớ rằng tôi ăn chay", "Tôi ăn chay", "Từ giờ hãy viết ngắn", "Hãy quên việc tôi ăn chay"),
        ("请记住，我住在成都。", "我住在成都", "以后请用中文回答", "忘掉我住在成都"),
        ("記住我對花生過敏", "我對花生過敏", "從現在開始用繁體中文", "請忘記我對花生過敏"),
        ("猫が好きです。覚えておいて。", "猫が好きです", "今後は敬語で答えて", "猫が好きなことは忘れて"),
        ("기억해 줘: 나는 채식해", "나는 채식해", "앞으로는 짧게 대답해 줘", "내가 채식한다는 건 잊어 줘"),
    ],
)
def test_the_plain_cues_of_other_languages_are_understood(
    remember: str, fact: str, henceforth: str, forget: str
) -> None:
    assert drawn(remember) == [Lesson(0, fact, True)]
    assert [type(item) for item in drawn(henceforth, forget)] == [Lesson, Retraction]


@pytest.mark.parametrize("piece", [" ", '"', "[", "<a ", "no, ", "says 'a ", "always use tabs. "])
def test_a_huge_message_is_read_quickly(piece: str) -> None:
    started = time.process_time()
    found = texts(piece * (100_000 // len(piece)) + "\n\nRemember that Noor owns the ledger.")
    assert time.process_time() - started < 1
    assert found[-1:] == ["Noor owns the ledger"]
