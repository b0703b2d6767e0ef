"""Approving some of a held dream's actions, and the words that each rests on."""

import time
from itertools import combinations

import pytest

from memrepo_dreaming.run.dependencies import dependencies
from memrepo_gateway.transcripts.store import TranscriptStore
from memrepo_notes.files import MEMORY, links, note_at
from memrepo_notes.save import Step, apply_steps
from memrepo_notes.text import PassageFinder, excerpt_of
from tests.dreaming import planning
from tests.dreaming.planning import Model, action, with_model
from tests.support.platform import ok, refused, remember
from tests.support.visitor import viewer
from tests.support.world import running

LESSONS = "Thanks, that works. Remember that the office is in Porto. From now on, answer in British English. Bye!"


def approving(session, dream, actions):
    return session.platform.call("POST", f"/drives/{session.drive}/dreams/{dream['id']}/approve", {"actions": actions})


def numbers(actions):
    return [one["number"] for one in actions]


def quotes(actions):
    return [evidence["quote"] and evidence["quote"]["text"] for one in actions for evidence in one["evidence"]]


def read(session, dream, **more):
    return ok(session.platform.call("GET", f"/drives/{session.drive}/dreams/{dream['id']}", **more))


def test_what_is_not_approved_is_discarded_and_every_account_of_the_dream_says_so(platform, session):
    session.save(remember("Likes tea"), remember("likes tea!"))
    session.tell("Remember that the office is in Porto.", "From now on, answer in British English.")
    held = session.dream(review=True)
    assert [(one["number"], one["kind"]) for one in held["actions"]] == [(0, "add"), (1, "add"), (2, "merge")]

    dream = ok(approving(session, held, [1]))

    assert (dream["status"], numbers(dream["actions"]), numbers(dream["discarded"])) == ("applied", [1], [0, 2])
    assert (dream["skipped"], dream["card"]["summary"]) == ([], "Dream: added 1")
    assert session.texts() == ["Likes tea", "likes tea!", "From now on, answer in British English"]
    messages = ok(platform.call("GET", f"/sessions/{session.session}/messages"))["messages"]
    assert [(one["outcome"], one["causes"][0]["code"]) for one in messages] == [
        ("left_out", "not_chosen"),
        ("learned", "stated"),
    ]
    assert ok(approving(session, held, [1, 1])) == dream
    for other in (
        approving(session, held, [0]),
        session.reviewing(held, "approve"),
        session.reviewing(held, "discard"),
    ):
        refused(other, 409, "mismatch")
    assert session.dream()["status"] == "unchanged"

    undone = session.review(dream, "undo")
    assert (numbers(undone["actions"]), numbers(undone["discarded"])) == ([1], [0, 2])
    assert (session.texts(), session.dream()["status"]) == (["Likes tea", "likes tea!"], "unchanged")
    session.tell("Remember that the office is in Porto.")
    assert session.dream()["status"] == "applied"


def test_a_choice_that_cannot_be_saved_is_refused_and_leaves_the_dream_held(session):
    session.tell(LESSONS)
    held = session.dream(review=True)
    for choice, words in (([], "at least one"), ([99], "no action 99"), ([-1], "no action -1"), (["0"], "integer")):
        assert words in refused(approving(session, held, choice), 422, "invalid")["detail"]
    assert read(session, held) == held
    assert ok(approving(session, held, numbers(held["actions"])))["discarded"] == []
    assert session.review(held, "approve")["status"] == "applied"


def test_an_action_is_not_approved_without_one_that_it_needs(platform, session):
    session.save(remember("The office is in Porto"), remember("the office is in Porto."))
    platform.open().tell("Remember that the office is in Porto.")
    held = session.dream(review=True)
    assert [one["needs"] for one in held["actions"]] == [[], [0]]
    assert "Action 1 needs action 0" in refused(approving(session, held, [1]), 422, "invalid")["detail"]


NOTES = {
    MEMORY: "# Memory\n\n- Lives in Braga\n- Drinks green tea\n\n## Index\n- [[food]]\n- [[meals]]\n- [[tools]]\n",
    "food.md": "# Food\n\n- Is vegan\n- Recipes are in [[recipes]]\n",
    "meals.md": "# Meals\n\n- Lunch is at noon\n\n## Dinner\n- Eats late\n",
    "recipes.md": "# Recipes\n\n- Likes dal\n",
    "tools.md": "# Tools\n\n- Edits in vim, see [[meals]]\n",
}


def reorganising(prompt):
    if "Lives in Braga" not in prompt:
        return []
    return [
        action("add", prompt, text="Trips are in [[travel]]", cites=["by train"]),
        action("add", prompt, text="Travels by train", note="travel.md", cites=["by train"]),
        action("add", prompt, text="Lives in Porto", cites=["live in Porto"]),
        action("remove", prompt, entries=["Lives in Braga"], cites=["live in Porto"]),
        action("remove", prompt, entries=["Recipes are in"]),
        action("merge_note", prompt, from_note="meals.md", note="food.md"),
        action("merge_note", prompt, from_note="tools.md", note="editor.md"),
        action("describe", prompt, note="travel.md", text="Trains"),
    ]


def test_every_choice_that_has_what_it_needs_is_saved_whole_and_leaves_the_drive_sound():
    plan = with_model(Model(reorganising), NOTES, planning.session("I go by train.", "I live in Porto now."))
    planned, needs = plan.planned, dependencies(plan.inputs.files, plan.planned)
    assert (len(planned), plan.left_out) == (11, [])
    everything = range(len(planned))
    choices = [set(one) for size in everything for one in combinations(everything, size + 1)]
    allowed = [choice for choice in choices if all(choice.issuperset(needs[at]) for at in choice)]
    assert len(allowed) > 100
    for choice in allowed:
        rounds = [[planned[at].step if at in choice else Step()] for at in everything]
        saved, skipped = apply_steps(plan.inputs.files, rounds)
        lines = [(path, block) for path in saved.files for _, _, block in note_at(saved.files, path).numbered()]
        linked = {target for path, block in lines for target in links.targets(path, block, saved.files)}
        texts = [block.text for _, block in lines]
        assert set(skipped) == set(everything) - choice
        assert linked == saved.files.keys() - {MEMORY} == {path for path, _ in lines} - {MEMORY}
        assert {"Lunch is at noon", "Eats late"} <= set(texts)
        assert {"Lives in Braga", "Lives in Porto"} & set(texts)


def test_a_change_shows_its_own_sentence_for_as_long_as_the_transcript_has_it(platform, session):
    porto, english = "Remember that the office is in Porto.", "From now on, answer in British English."
    session.tell(LESSONS)
    held = session.dream(review=True)
    assert quotes(held["actions"]) == [porto, english]
    dream = session.review(held, "approve")
    assert quotes(dream["actions"]) == quotes(session.dreams()["dreams"][0]["actions"]) == [porto, english]
    assert quotes(read(session, dream, credential=viewer(platform)["token"])["actions"]) == [porto, english]
    audit = ok(platform.call("GET", f"/orgs/{platform.org}/audit"))["entries"]
    assert {one["actor"] for one in audit if one["via"] == "messages"} == {"platform", "viewer"}

    session.erase(entry=session.id_of("The office is in Porto"))
    assert quotes(read(session, dream)["actions"]) == [None, english]
    ok(platform.call("DELETE", f"/sessions/{session.session}"), 204)
    assert quotes(read(session, dream)["actions"]) == [None, None]


def test_the_words_expire_with_the_transcript(tmp_path):
    with running(tmp_path, transcript_seconds=7_200) as world, world.platform() as platform:
        world.now = time.time()
        session = platform.open()
        session.tell(LESSONS)
        held = session.dream(review=True)
        assert all(quotes(held["actions"]))
        world.now += 7_300
        assert quotes(read(session, held)["actions"]) == [None, None]


def test_showing_a_dream_reads_only_the_messages_that_it_cites(tmp_path, monkeypatch):
    with running(tmp_path) as world, world.platform() as platform:
        session, parsed, parse = platform.open(), [], TranscriptStore._unexpired
        for words in ("Hello.", LESSONS, "Go on.", "Thanks."):
            session.tell(words)
        held = session.dream(review=True)
        monkeypatch.setattr(TranscriptStore, "_unexpired", lambda *given: parsed.append(1) or parse(*given))
        assert (all(quotes(read(session, held)["actions"])), len(parsed)) == (True, 1)


def test_nothing_is_quoted_of_a_session_that_is_off_the_record(session):
    session.tell(LESSONS)
    dream = session.dream()
    session.tell("Please don't remember this conversation.")
    session.dream()
    assert quotes(read(session, dream)["actions"]) == [None, None]


@pytest.mark.parametrize(
    ("text", "quote", "shown"),
    [
        ("Hm. No, we use TABS here! Go on.", "we use tabs", "No, we use TABS here!"),
        ("Use uv. It is fast. Never pip.", "use uv … never pip", "Use uv. … Never pip."),
        ("Use uv. It is fast. Never pip.", "uv. It is", "Use uv. It is fast."),
        ("好的。以后请用中文回答。谢谢。", "用中文", "以后请用中文回答。"),
        ("Use uv.", "something else", ""),
    ],
)
def test_the_sentences_around_a_models_quote_are_what_is_shown(text, quote, shown):
    assert excerpt_of(text, PassageFinder(text).quoted(quote)) == shown


def test_a_models_action_has_the_place_of_its_quote_and_not_its_words():
    text = "la " * 900 + "we use tabs" + " la" * 900
    model = Model(lambda prompt: [action("add", prompt, text="Indents with tabs", cites=["we use tabs"])])
    [planned] = with_model(model, {}, planning.session(text)).planned
    shown = excerpt_of(text, planned.action.evidence[0].passage.spans)
    assert ("we use tabs" in shown, len(shown), "we use" in planned.model_dump_json()) == (True, 600, False)
