"""How a model is taken through more than one question holds, and through its failures."""

import pytest

from memrepo_contracts.cards import Hit
from memrepo_dreaming.provider.errors import Unanswered, Unavailable
from memrepo_notes.markdown.blocks import key_of
from tests.dreaming.planning import Model, action, session, texts, with_model


def long_session(name, messages=60):
    return session(*(f"{name} says thing {number}. " + "And so on. " * 25 for number in range(messages)), name=name)


def seen(model, words):
    return any(words in prompt for _, prompt in model.asked)


def test_sessions_are_shown_in_order_with_their_dates_and_projects():
    model = Model()
    with_model(model, {}, session("later", name="b", project="web", day=29), session("earlier", name="a", day=3))
    [(_, prompt)] = model.asked
    assert prompt.index("2026-12-03") < prompt.index("earlier") < prompt.index('project="web"') < prompt.index("later")


@pytest.mark.parametrize("window", [6_000, 80_000])
def test_a_long_session_is_read_in_parts_whether_the_window_is_known_or_overflows(window):
    model = Model(window=window)
    model.true_window = 6_000
    with_model(model, {}, long_session("a"))
    assert len(model.asked) > 2
    assert all(seen(model, f"thing {number}.") for number in range(60))
    assert (model.reader.progress, model.reader.error) == ({"a": 60}, None)


def test_a_later_part_sees_what_an_earlier_one_added():
    def propose(prompt):
        return [action("add", prompt, text="Says things", cites=["thing 0."])] if "thing 0." in prompt else []

    model = Model(propose, window=6_000)
    with_model(model, {}, long_session("a"))
    assert "e1 - Says things" in model.asked[-1][1]


def test_the_users_own_words_survive_the_cutting_of_a_huge_message():
    model, paste = Model(), "```\n" + "a line of a log\n" * 20_000 + "```\n"
    with_model(model, {}, session(f"{paste}Never log the tokens.\n{paste}"))
    assert seen(model, "Never log the tokens.")


def test_what_the_budget_has_no_room_for_stays_unread():
    model = Model(tokens=16_000)
    with_model(model, {}, long_session("a"), long_session("b"))
    progress = model.reader.progress
    assert (0 < progress["a"] < 60, "b" in progress, "tokens" in model.reader.error) == (True, False, True)
    assert (seen(model, f"thing {progress['a'] - 1}."), seen(model, f"thing {progress['a']}.")) == (True, False)


def test_one_failed_question_loses_only_itself():
    def propose(prompt):
        if "poison" in prompt:
            raise Unanswered("The model refused to answer.")
        return [action("add", prompt, text=word, cites=[word]) for word in ("tabs", "tea") if f'"{word}"' in prompt]

    model = Model(propose)
    sessions = [session(word, name=word, day=day) for day, word in enumerate(("tabs", "poison", "tea"), 1)]
    assert texts(with_model(model, {}, *sessions)) == ["tabs", "tea"]
    assert (model.reader.progress, model.reader.error) == ({"tabs": 1, "tea": 1}, "The model refused to answer.")


@pytest.mark.parametrize("error", [Unanswered, Unavailable])
def test_proposals_that_cannot_be_verified_are_not_taken_and_their_session_stays_unread(error):
    def verify(_):
        raise error("It failed.")

    model = Model(lambda prompt: [action("add", prompt, text="Uses tabs", cites=["tabs"])], verify=verify)
    plan = with_model(model, {"MEMORY.md": "- Likes tea\n"}, session("use tabs"))
    assert (plan.planned, model.reader.progress, model.reader.tidied) == ([], {}, (-1, ""))


def test_a_session_that_is_deleted_meanwhile_is_sent_no_more():
    def propose(prompt):
        model.deleted.add("a")
        return [action("add", prompt, text="Uses tabs", cites=["tabs"])] if "tabs" in prompt else []

    model = Model(propose)
    plan = with_model(model, {}, session("use tabs", name="a"), session("hello", name="b"))
    assert (plan.planned, model.names, "tabs" in model.asked[1][1]) == ([], ["propose", "propose"], False)


def test_a_drive_that_does_not_fit_shows_first_what_search_finds_and_then_every_note_in_turn():
    notes = {f"n{n:02}.md": "".join(f"- Note {n} has fact {k}\n" for k in range(40)) for n in range(20)}
    hit = Hit(id=key_of("Note 17 has fact 3"), path="n17.md", line=4, section=None, text="", score=1)
    model = Model(window=6_000)
    with_model(model, notes, session("hello"), hits=[hit])
    assert ("Note 17 has fact 3" in model.asked[0][1], "Note 19" in model.asked[0][1]) == (True, False)
    assert all(seen(model, f"Note {n} has fact 0") for n in range(20))
    assert model.reader.tidied == (1, "")
