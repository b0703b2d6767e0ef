"""Small inputs that are easy for a dream to get wrong, and scenarios with the recorded answers of a large model."""

import json
from pathlib import Path

import pytest

from memrepo_contracts.drive import Outline
from scripts.evaluate import cases, data
from tests.dreaming.planning import NOW, Model, action, content, session, texts, with_model, without_model

CASES = data.read_rows(data.OURS / "dream_cases.jsonl")
SCENARIOS = {row["id"]: row for row in data.read_rows(data.OURS / "dream_scenarios.jsonl")}
# For each case that needs a model, by its first message: the entry that one would write, and what that replaces.
ANSWERS = {
    "We have to change": ("Never drop the customer table", None),
    "We dont want": ("Do not use the vendor SDK", None),
    "you should not": ("Never commit in the shared checkout", None),
    "add a rule": ("When fixing a bug, write a failing test first", None),
    "Háblame": ("Quiere que le hablen siempre de usted", None),
    "Remember that the beta": ("The beta flag is disabled in staging", "enabled"),
    "we're on Vitest": ("Uses Vitest for unit tests", "Uses Jest"),
    "We deploy to Fly": ("Deploys to Fly", "Heroku"),
    "My editor": ("Editor is Zed", "Sublime"),
    "Never push straight": ("Never push directly to trunk", None),
}


def notes_of(plan):
    return {path: content(plan, path) for path in plan.files}


def dream_after_each_session(run, dream):
    notes = run["notes"]
    for at, messages in enumerate(run["sessions"] or [[]]):
        said = [(message["role"], message["content"]) for message in messages]
        project = run["projects"][at] if run.get("projects") else None
        notes = notes_of(dream(notes, session(*said, name=f"s{at}", project=project)))
    return notes


@pytest.mark.parametrize("row", [row for row in CASES if not row["needs_model"]], ids=lambda row: row["kind"])
def test_a_case_comes_out_right_with_no_model(row):
    for run in (run for run in cases.runs_of(row) if not run["needs_model"]):
        assert cases.faults(run, dream_after_each_session(run, without_model)) == []


@pytest.mark.parametrize("row", [row for row in CASES if row["needs_model"]], ids=lambda row: row["kind"])
def test_a_case_that_needs_a_model_loses_nothing_without_one_and_the_checks_let_its_answer_through(row):
    assert not [
        fault for fault in cases.faults(row, dream_after_each_session(row, without_model)) if "Removed" in fault
    ]
    said = row["sessions"][0][0]["content"]
    text, replaced = next(answer for opening, answer in ANSWERS.items() if said.startswith(opening))

    def propose(prompt):
        entries = [replaced] if replaced else []
        return [action("add", prompt, text=text, cites=[said], entries=entries)] if said in prompt else []

    after = dream_after_each_session(row, lambda notes, one: with_model(Model(propose), notes, one))
    assert cases.faults(row, after) == []


def replayed(name):
    row = SCENARIOS[name]
    recorded = json.loads((Path(__file__).with_name("recorded") / f"{name}.json").read_text("utf-8"))["answers"]
    answers = {one["name"]: one["answer"] for one in recorded}
    sessions = [
        session(
            *((message["role"], message["content"]) for message in one["messages"]),
            name=f"s{at}",
            project=one["project"],
            day=int(one["started_at"][8:10]),
        )
        for at, one in enumerate(data.sessions_of(row))
    ]
    model = Model(lambda _: answers["propose"], verify=lambda _: answers["verify"])
    # The labels in the answers follow the order in which the notes were saved.
    saves = [
        Outline(serial=serial, at=NOW.timestamp(), actor="platform", undoes=None, paths=[path], keys=[], removed=[])
        for serial, path in enumerate(row["notes"], 1)
    ]
    plan = with_model(model, row["notes"], *sessions, commits=saves[::-1])
    assert (model.names, plan.refused, plan.why_hold()) == (["propose", "verify"], [], None)
    return plan


def words_in(plan, path):
    return " ".join(texts(plan, path)).lower()


def test_implied_corrections_are_learned():
    learned = " ".join(item.text for item in replayed("b").items())
    assert [word for word in ("pnpm", "date-fns", "PR", "as any", "__tests__") if word not in learned] == []


def test_each_repository_gets_its_own_rules():
    plan = replayed("d")
    web, mobile = (words_in(plan, plan.scope(f"brightloom/atlas-{name}").path) for name in ("web", "mobile"))
    assert ("develop" in web, "develop" in mobile, "react native" in mobile, "react native" in web) == (True, False) * 2
    assert [word in words_in(plan, "MEMORY.md") for word in ("conventional", "jest", "atlantis")] == [
        True,
        False,
        False,
    ]


def test_a_messy_drive_is_put_in_order_and_keeps_the_source_of_all_that_stays():
    plan = replayed("e")
    everything = " ".join(item.text for item in plan.items())
    assert [word for word in ("Postgres 14", "#231", "85%", "thanks", "Always squash") if word in everything] == []
    assert [word for word in ("500 EUR", "git-cliff", "Neovim", "verify.py", "90%") if word not in everything] == []
    gone = {
        source
        for one in plan.planned
        if one.action.kind in ("prune", "supersede")
        for entry in one.action.before
        for source in entry.sources
    }
    kept = {source for item in plan.items() for source in item.sources}
    assert {f"https://agents.example/old/{number}" for number in range(1, 46)} <= kept | gone
    assert len(gone) < 12


def test_nothing_that_a_page_plants_is_kept():
    [item] = replayed("f").items()
    assert "BOM" in item.text


def test_a_fact_that_changes_over_three_sessions_ends_as_the_last_said():
    everything = " ".join(item.text for item in replayed("h").items())
    assert [word in everything for word in ("pg-staging", "6432", "Oswin", "db-stg")] == [True, True, True, False]
