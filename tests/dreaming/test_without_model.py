"""Plans that are made with no model."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memrepo_contracts.activity import NoteUse
from memrepo_dreaming.plan import housekeeping
from memrepo_notes.limits import Limits
from memrepo_notes.text.words import words
from tests.dreaming.planning import content, session, texts, without_model

WEB = "---\nproject: web\n---\n# Web\n\n- Uses Postgres\n"
API = "---\nproject: api\n---\n# Api\n\n- Uses Postgres\n"


def test_a_lesson_goes_to_its_project_unless_it_is_plainly_about_the_person():
    plan = without_model({}, session("Always run make lint.", "From now on, answer me in German.", project="web"))
    assert (texts(plan, "projects/web.md"), texts(plan)) == (
        ["Always run make lint"],
        ["From now on, answer me in German"],
    )
    assert content(plan, "projects/web.md").startswith("---\nproject: web\n---\n")
    assert "[[projects/web]]" in content(plan)


def test_twins_past_what_one_plan_may_name_wait_for_the_next_dream(monkeypatch):
    monkeypatch.setattr(housekeeping, "MAX_ENTRIES", 4)
    first = without_model({"MEMORY.md": "- Likes tea\n- Has a cat\n- Plays chess\n" * 2})
    second = without_model({"MEMORY.md": content(first)})
    assert (len(texts(first)), sorted(texts(second))) == (4, ["Has a cat", "Likes tea", "Plays chess"])


def test_a_request_to_forget_does_not_reach_another_projects_note():
    notes = {"projects/web.md": WEB, "projects/api.md": API}
    plan = without_model(notes, session("Forget that we use Postgres.", project="web"))
    assert (texts(plan, "projects/web.md"), texts(plan, "projects/api.md")) == ([], ["Uses Postgres"])


def test_a_request_to_forget_that_fits_two_subjects_removes_neither_and_says_so():
    plan = without_model({"projects/web.md": WEB, "projects/api.md": API}, session("Forget that we use Postgres."))
    assert (len(plan.items()), [one.message for one in plan.left_out]) == (2, [0])


def test_what_one_project_knows_is_still_learned_in_another():
    notes = {"projects/web.md": WEB + "- Always use tabs\n"}
    assert texts(without_model(notes, session("Always use tabs.", project="api")), "projects/api.md") == [
        "Always use tabs"
    ]


def test_both_sides_of_a_contradiction_stay_with_their_dates():
    plan = without_model({"MEMORY.md": "- Always use tabs [added: 2026-01-05]\n"}, session("Never use tabs."))
    assert [(item.text, str(item.added)) for item in plan.items()] == [
        ("Always use tabs", "2026-01-05"),
        ("Never use tabs", "2026-12-30"),
    ]


@pytest.mark.parametrize(
    "note",
    [
        "# Kim\n## Likes\n- Tea\n# Lee\n## Likes\n- Tea\n",
        "At work:\n- Use tabs\n\nAt home:\n- Use tabs\n",
        "1. Restart the worker\n2. Wait\n3. Restart the worker\n",
        "- Writes C\n- Writes C++\n",
    ],
)
def test_the_same_words_are_merged_only_within_one_list(note):
    assert without_model({"MEMORY.md": note}).planned == []


def test_a_memory_that_is_too_long_moves_nothing_into_a_projects_note():
    facts = "".join(f"- The web front has quirk {number} [added: 2026-01-05]\n" for number in range(40))
    facts += "".join(f"- Other thing {number} [added: 2026-02-05]\n" for number in range(30))
    plan = without_model(
        {"MEMORY.md": f"# Memory\n\n{facts}", "projects/web.md": WEB}, limits=Limits(context_bytes=1_500)
    )
    assert (texts(plan, "projects/web.md"), len(plan.items())) == (["Uses Postgres"], 71)
    assert len(content(plan).encode()) <= 1_500


def test_a_topic_named_like_a_device_of_windows_gets_another_name():
    facts = "".join(f"- Cable {number} is in the box [added: 2026-01-05]\n" for number in range(70))
    plan = without_model({"MEMORY.md": f"# Memory\n\n## Aux\n{facts}"}, limits=Limits(context_bytes=1_500))
    assert sorted(plan.files) == ["MEMORY.md", "aux-2.md"]


def test_source_links_do_not_count_toward_the_budget():
    lines = "".join(f"- Fact {n} [source: https://agents.example/{'s' * 80}; added: 2026-01-05]\n" for n in range(20))
    assert without_model({"MEMORY.md": lines}, limits=Limits(context_bytes=1_000)).planned == []


_FACTS = [
    "Always run the tests", "Never run the tests", "always run tests.", "Lives in Tallinn", "Lives in Estonia",
    "Uses npm", "Has moved from npm to bun", "Currently debugging the login", "In progress: 0", "TODO: finish",
    "Waiting for CI on PR #12", "The demo was on 2020-01-01", "Worked at Initech until 2020-05-01", "Likes tea",
    "likes the tea!", "Port 5432", "Port 5433", "Code freeze until 2026-10-05", "Code freeze until 2027-10-05",
]  # fmt: skip
_SAID = ["From now on, never use npm.", "don't run the tests", "We use yarn here.", "Forget that I live in Tallinn."]
_MAY_LEAVE = {"Code freeze until 2026-10-05"}


def _bare(text):
    return [word for word in words(text) if word != "the"]


@given(st.integers())
def test_no_entry_leaves_unless_the_user_asked_its_date_has_passed_or_its_twin_stays(seed):
    choose = random.Random(seed)
    notes = {}
    for path in ("MEMORY.md", *choose.sample(["misc.md", "people/kim.md", "projects/web.md", "todo.md"], 3)):
        lines = choose.choices([*(f"- {fact}" for fact in _FACTS), "## Later", "Never:", "- [[gone]]"], k=12)
        notes[path] = "".join(f"{line}{' [added: 2026-09-01]' * (line[0] == '-')}\n" for line in lines)
    said = choose.sample(_SAID, 2)
    material = {
        "limits": Limits(context_bytes=choose.choice([300, 25_000])),
        "note_use": NoteUse(sessions={"a": 1e10}, days=[20_000]),
        "stale_days": choose.choice([0, 90]),
        "stale_sessions": 0,
    }
    plan = without_model(notes, session(*said, project=choose.choice([None, "web"])), **material)

    may_leave = _MAY_LEAVE | ({"Lives in Tallinn"} if _SAID[-1] in said else set())
    moved_out = [item.text for item in plan.items() if item.path not in notes or item.path == "misc.md"]
    for path, note in notes.items():
        left = [*texts(plan, path), *texts(plan, f"archive/{path}"), *(moved_out if path == "MEMORY.md" else ())]
        for fact in (fact for fact in _FACTS if f"- {fact} [" in note and fact not in may_leave):
            assert _bare(fact) in map(_bare, left), (path, fact)
    again = {path: file.data.decode() for path, file in plan.files.items()}
    assert without_model(again, limits=material["limits"]).planned == []
