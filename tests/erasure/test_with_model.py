"""What only a model's dream does: it rewords, quotes in its reasons, and replaces one entry with another."""

import asyncio
import threading

import pytest

from memrepo_dreaming.run import InputReader
from tests.dreaming.planning import action, verdicts
from tests.erasure.looking import everywhere, transcript
from tests.support.platform import ok, remember
from tests.support.stand_in import StandIn
from tests.support.world import running

pytestmark = pytest.mark.processes


@pytest.fixture(scope="module")
def model():
    with StandIn() as model:
        yield model


@pytest.fixture(scope="module")
def world(tmp_path_factory, model):
    settings = {"dream_model": "openai:stand-in", "dream_base_url": f"{model.url}/v1", "dream_api_key": "dummy"}
    with running(tmp_path_factory.mktemp("world"), search_model="off", **settings) as world:
        yield world


def dream(session, model, *proposals):
    def script(call):
        if call.name == "verify":
            return verdicts(call.prompt)
        return {"actions": [action(kind, call.prompt, **more) for kind, more in proposals]}

    model.script = script
    done = session.dream()
    assert (done["status"], done["refused"]) == ("applied", [])
    return done


def test_a_cited_sentence_goes_though_it_shares_no_word_with_the_entry(world, model, session, tmp_path):
    session.tell("Ich habe Zöliakie. We indent with tabs.")
    illness = {"text": "Must avoid gluten", "cites": ["Ich habe Zöliakie"], "reason": "They said: Ich habe Zöliakie."}
    dream(session, model, ("add", illness), ("add", {"text": "Indents with tabs", "cites": ["indent with tabs"]}))
    session.erase(entry=session.id_of("Must avoid gluten"))
    assert (session.texts(), transcript(session)) == (["Indents with tabs"], ["We indent with tabs."])
    left = everywhere(world, session, tmp_path)
    assert [word for word in ("gluten", "liakie") if word in left] == []


def test_what_an_entry_replaced_or_absorbed_goes_with_it(world, model, platform, session, tmp_path):
    session.save(*map(remember, ("Home is in Oslo", "Has a flat by the harbour", "Likes tea")))
    later = platform.open()
    later.tell("I moved to Bergen. Thanks!")
    first = dream(later, model, ("add", {"text": "Lives in Bergen", "cites": ["moved to Bergen"], "entries": ["Oslo"]}))
    merged = "Lives in Bergen, in a flat by the harbour"
    later.tell("Good night.")
    second = dream(later, model, ("merge", {"text": merged, "entries": ["Lives in Bergen", "harbour"]}))
    session.erase(entry=session.id_of(merged))
    for one in (second, first):
        session.review(one, "undo")
    assert (session.texts(), transcript(later)) == (["Likes tea"], ["Thanks!", "Good night."])
    left = everywhere(world, session, tmp_path)
    assert [word for word in ("Oslo", "Bergen", "harbour") if word in left] == []


def test_what_a_model_said_of_the_entry_goes_from_its_reasons_for_other_things(
    world, model, platform, session, tmp_path
):
    session.tell("My boat is moored in Zanzibar.", "Ich habe Zöliakie.")
    boat, illness = "Keeps a boat in Zanzibar", "Must avoid gluten"
    dream(
        session, model, ("add", {"text": boat, "cites": ["My boat"]}), ("add", {"text": illness, "cites": ["Ich habe"]})
    )
    later = platform.open()
    later.tell("I fly south each winter.", "I bake my own bread.", "We indent with tabs.")
    reasons = {
        "I fly south each winter": "It fits what is known about Zanzibar.",
        "I bake my own bread": "That is because of their Zöliakie.",
        "We indent with tabs": "A convention to keep.",
    }
    dream(later, model, *(("add", {"text": text, "cites": [text], "reason": why}) for text, why in reasons.items()))
    for text in (boat, illness):
        session.erase(entry=session.id_of(text))
    explained = ok(platform.call("GET", f"/sessions/{later.session}/messages"))["messages"]
    erased = ("learned", "What this was about has been erased.")
    assert [(one["outcome"], one["reason"]) for one in explained] == [
        erased,
        erased,
        ("learned", "A convention to keep."),
    ]
    left = everywhere(world, session, tmp_path)
    assert (session.texts(), [word for word in ("Zanzibar", "liakie") if word in left]) == (list(reasons), [])


def test_a_refused_proposal_that_gives_the_entry_away_goes_too(world, model, platform, session, tmp_path):
    session.save(remember("Keeps a boat in Zanzibar"))
    later = platform.open()
    later.tell("I fly south each winter.", "We indent with tabs.")
    texts = {"I fly south": "Spends each winter in Zanzibar", "We indent": "Indents with tabs"}
    model.script = lambda call: (
        verdicts(call.prompt, "untrue")
        if call.name == "verify"
        else {"actions": [action("add", call.prompt, text=text, cites=[said]) for said, text in texts.items()]}
    )
    done = later.dream()
    assert {one["text"] for one in done["left_out"]} == set(texts.values())
    session.erase(entry=session.id_of("Keeps a boat in Zanzibar"))
    left = everywhere(world, session, tmp_path)
    assert ("Zanzibar" in left, "Indents with tabs" in left) == (False, True)


def test_a_dream_that_has_read_a_text_does_not_send_it_to_the_model_once_it_is_erased(model, session, monkeypatch):
    has_read, go_on, prompts, notes = threading.Event(), threading.Event(), [], InputReader.notes

    async def held_up(*given):
        has_read.set()
        await asyncio.to_thread(go_on.wait, 30)
        return await notes(*given)

    monkeypatch.setattr(InputReader, "notes", held_up)
    model.script = lambda call: prompts.append(call.prompt) or {"actions": []}
    session.tell("I live at 12 Elm Street.", "I like tea.")
    session.start_dream()
    assert has_read.wait(30)
    session.erase(text="12 Elm Street")
    go_on.set()
    session.dream()
    assert (bool(prompts), [prompt for prompt in prompts if "Elm" in prompt]) == (True, [])
