"""A dream is undone for as long as its commit is reverted, by whichever route, and says what undoing it did."""

from itertools import permutations

import pytest

from tests.dreaming.planning import action, verdicts
from tests.drive.test_revert import sources
from tests.support.platform import forget, ok, remember, revert, revise
from tests.support.stand_in import StandIn
from tests.support.world import running

HERON = "The staging database is called heron"


def stayed(dream):
    reversal = dream["card"]["reverted"]
    return reversal["undone"], [(one["code"], one["entry"]["text"]) for one in reversal["stayed"]]


def states(session, dream):
    """Return what the dream, the list of dreams and the history say."""
    listed = next(one for one in session.dreams()["dreams"] if one["id"] == dream["id"])
    assert listed == session.dreamed(dream)
    assert listed["card"]["reverted"] == session.history(revision=listed["card"]["revision"], limit=1)[0]["reverted"]
    return listed["status"], bool(listed["card"]["reverted"])


@pytest.fixture
def dream(session):
    session.tell("Remember that the staging database is called heron.")
    return session.dream()


def test_an_entry_that_was_taught_again_or_revised_since_stays_and_the_dream_says_so(platform, session, dream):
    other = platform.open()
    other.save(remember(HERON))
    undone = session.review(dream, "undo")
    assert (stayed(undone), sources(session)) == (("part", [("taught_again", HERON)]), {HERON: [other.source]})

    revert(session, undone["card"]["reverted"])
    other.save(revise(other.id_of(HERON), "The staging database is called egret"))
    undone = session.review(dream, "undo")
    assert stayed(undone) == ("nothing", [("revised_since", "The staging database is called egret")])


def test_a_merge_keeps_the_teacher_of_each_entry(platform, session):
    other = platform.open()
    saves = [session.save(remember("Prefers tabs")), other.save(remember("prefers tabs."))]
    session.dream()
    revert(session, saves[1])
    assert list(sources(session).values()) == [[session.source]]
    revert(session, saves[0])
    assert session.texts() == []


def test_reverting_an_undo_restores_the_dream_and_lifts_the_ban_on_its_changes(session):
    def duplicate():
        session.save(remember("Likes tea"), remember("likes tea!"))

    duplicate()
    dream = session.dream()
    undo = revert(session, dream["card"])
    assert (states(session, dream), session.dream()["status"]) == (("undone", True), "unchanged")

    revert(session, undo)
    assert (states(session, dream), len(session.texts())) == (("applied", False), 1)
    duplicate()
    assert (session.dream()["status"], len(session.texts())) == ("applied", 1)
    assert session.review(dream, "undo")["status"] == "undone"


def test_an_entry_that_was_forgotten_and_brought_back_stays_through_dreams_and_stale_saves(session):
    base = session.save(remember("Likes tea"))["revision"]
    session.tell("Remember that I like tea.")
    revert(session, session.save(forget(session.id_of("Likes tea"))))
    session.save(remember("Likes rye"), base=base)
    session.dream()
    assert {"Likes tea", "Likes rye"} <= set(session.texts())


@pytest.mark.processes
def test_the_state_outlasts_a_snapshot_a_restart_and_an_erasure(tmp_path):
    with running(tmp_path, snapshot_records=2) as world, world.platform() as platform:
        session = platform.open()
        session.save(remember("Sits by Zorblatt"))
        session.tell("Remember that the staging database is called heron.")
        dream = session.dream()
        session.save(revise(session.id_of(HERON), "Staging is egret"))
        session.review(dream, "undo")
        session.erase(text="Zorblatt")
        for number in range(6):
            session.save(remember(f"Filler {number}", path="filler"))
        org, answer = platform.org, session.answer
    with running(tmp_path) as world, world.platform() as platform:
        platform.org = org
        session = platform.open()
        assert (session.drive, states(session, dream)) == (answer["drive"], ("undone", True))
        assert stayed(session.dreamed(dream)) == ("nothing", [("revised_since", "Staging is egret")])
        revert(session, session.history(entry=session.id_of("Staging is egret"))[0])
        assert session.texts() == []
        ok(platform.switch({"enabled": False}))
        assert platform.call("GET", f"/orgs/{org}/users/ada/export").status_code == 200


@pytest.mark.processes
def test_two_dreams_of_which_one_replaced_the_others_entry_are_undone_in_any_order(tmp_path):
    def dream_of(session, model, words, **proposal):
        def script(call):
            if call.name == "verify":
                return verdicts(call.prompt)
            return {"actions": [action("add", call.prompt, cites=[words], **proposal)]}

        model.script = script
        session.tell(f"I {words}.")
        return session.dream()

    with StandIn() as model:
        settings = {"dream_model": "openai:stand-in", "dream_base_url": f"{model.url}/v1", "dream_api_key": "dummy"}
        with running(tmp_path, search_model="off", **settings) as world, world.platform() as platform:
            for first, second in permutations(range(2)):
                session = platform.open(user=f"user-{first}")
                dreams = [
                    dream_of(session, model, "live in Oslo", text="Lives in Oslo"),
                    dream_of(session, model, "moved to Bergen", text="Has moved to Bergen", entries=["Lives in Oslo"]),
                ]
                undone = session.review(dreams[first], "undo")
                assert (stayed(undone), session.texts()) == (
                    (("all", []), ["Lives in Oslo"])
                    if first
                    else (("nothing", [("revised_since", "Has moved to Bergen")]), ["Has moved to Bergen"])
                )
                session.review(dreams[second], "undo")
                assert (session.texts(), [states(session, one) for one in dreams]) == ([], [("undone", True)] * 2)
                assert [stayed(session.dreamed(one))[0] for one in dreams] == ["all", "all"]
