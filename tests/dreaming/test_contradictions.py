"""Which contradictions a dream leaves standing, with a model and without one."""

import pytest

from memrepo_dreaming.plan.contradictions import left_standing
from tests.dreaming.planning import Model, action, session, verdicts, with_model, without_model

WEB = "---\nproject: web\n---\n"
INDENTS = {"MEMORY.md": "- Indents with tabs\n- Likes tea\n", "style.md": "- Indents with two spaces\n"}


def standing(plan):
    texts = {item.entry.id: item.text for item in plan.items()}
    return [[texts[entry] for entry in group] for group in left_standing(plan)]


def flagging(prompt):
    return [action("flag", prompt, entries=["with tabs", "two spaces"])]


def test_a_new_lesson_contradicts_an_old_entry():
    plan = without_model({"MEMORY.md": "# Memory\n## Preferences\n- Always use tabs\n"}, session("Never use tabs."))
    assert [sorted(group) for group in standing(plan)] == [["Always use tabs", "Never use tabs"]]


@pytest.mark.parametrize(
    "notes",
    [
        {"MEMORY.md": "- Always use tabs\n", "projects/web.md": f"{WEB}- Never use tabs\n"},
        {"go.md": "- Always use tabs\n", "python.md": "- Never use tabs\n"},
        {"MEMORY.md": "# Memory\n## Kim\n- Always use tabs\n## Lee\n- Never use tabs\n"},
        {"MEMORY.md": "At work:\n- Always use tabs\n\nAt home:\n- Never use tabs\n"},
        {"MEMORY.md": "- Always use tabs\n  - in Go\n- Never use tabs\n"},
        {"MEMORY.md": "- Always use tabs [language: go]\n- Never use tabs [language: python]\n"},
        {"MEMORY.md": "- Always use tabs\n", "archive/notes.md": "- Never use tabs\n"},
    ],
)
def test_what_holds_in_different_places_is_no_contradiction(notes):
    assert standing(without_model(notes)) == []


def test_a_models_flag_changes_no_note_and_needs_the_verifier():
    plan = with_model(Model(flagging), INDENTS)
    assert standing(plan) == [["Indents with tabs", "Indents with two spaces"]]
    assert [one for one in plan.planned if one.action.by == "model"] == []
    assert standing(with_model(Model(flagging, verify=lambda prompt: verdicts(prompt, "untrue")), INDENTS)) == []


def test_a_model_cannot_flag_a_projects_exception():
    notes = {"MEMORY.md": INDENTS["MEMORY.md"], "projects/web.md": WEB + INDENTS["style.md"]}
    plan = with_model(Model(flagging), notes)
    assert (standing(plan), len(plan.refused)) == ([], 1)


def test_a_flag_follows_an_entry_that_the_same_dream_moves():
    def moving(prompt):
        return [*flagging(prompt), action("move", prompt, entries=["with tabs"], note="style.md")]

    assert standing(with_model(Model(moving), INDENTS)) == [["Indents with tabs", "Indents with two spaces"]]
