"""Odd drives, awkward orders of events and stale plans, none of which may lose, leak or block anything."""

from cProfile import Profile
from itertools import groupby
from pstats import Stats

import pytest

from memrepo_contracts.drive import Outline
from memrepo_dreaming.journal.journal import DreamRecord, Journal
from memrepo_dreaming.provider.errors import Unanswered
from memrepo_notes.files.files import MEMORY, File
from memrepo_notes.limits import Limits
from memrepo_notes.save.apply_dream import apply_steps
from tests.dreaming.planning import NOW, Model, action, label, session, texts, verdicts, with_model, without_model

API = "---\nproject: api\n---\n- Runs on port 6432\n"


def one(kind, **fields):
    return Model(lambda prompt: [action(kind, prompt, **fields)])


def commit(actor, *paths, at=1, keys=()):
    return Outline(serial=at, at=at, actor=actor, undoes=None, paths=list(paths), keys=list(keys), removed=[])


def saved_later(plan, notes, is_blocked=lambda _: False):
    """Return the notes that the plan changes when it is saved after a session has written these."""
    rounds = [[planned.step for planned in own] for _, own in groupby(plan.planned, key=lambda planned: planned.round)]
    files = {**plan.inputs.files} | {path: File(text.encode()) for path, text in notes.items()}
    return apply_steps(files, rounds, is_blocked)[0].touched


@pytest.mark.parametrize("has_model", [False, True])
def test_two_projects_whose_names_fit_one_note_do_not_share_it(has_model):
    rules = {"git.example/initech/web": "Always use tabs", "git.example/acme/web": "Always run make lint"}
    sessions = [session(f"{rule}.", name=rule, project=project) for project, rule in rules.items()]
    model = Model(
        lambda seen: [action("add", seen, text=rule, cites=[rule]) for rule in rules.values() if f'"{rule}' in seen]
    )
    notes = {"projects/web.md": "# Web\n"}
    plan = with_model(model, notes, *sessions) if has_model else without_model(notes, *sessions)
    assert [texts(plan, plan.scope(project).path) for project in rules] == [[rule] for rule in rules.values()]


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "add", "cites": ["hello"], "because_of": ["6432"], "note": MEMORY},
        {"kind": "merge", "entries": ["tea", "coffee"], "because_of": ["6432"]},
        {"kind": "add", "cites": ["hello"], "entries": ["6432"], "note": "projects/web.md"},
    ],
)
def test_a_projects_entry_is_no_evidence_for_a_text_elsewhere(fields):
    notes = {
        MEMORY: "- Likes tea\n- Likes coffee\n",
        "projects/api.md": API,
        "projects/web.md": "---\nproject: web\n---\n",
    }
    plan = with_model(one(text="Runs on port 6432", **fields), notes, session("hello"))
    assert [item.path for item in plan.items() if "6432" in item.text] == ["projects/api.md"]


def test_a_project_whose_note_is_in_the_archive_still_learns():
    model = one("add", text="Use tabs", cites=["use tabs"])
    plan = with_model(model, {"archive/projects/api.md": API}, session("use tabs", project="api"))
    assert texts(plan, "archive/projects/api.md") == ["Runs on port 6432", "Use tabs"]


def test_a_note_that_the_user_archives_after_a_dream_once_did_stays_there():
    moves = [commit(actor, "old.md", "archive/old.md", at=at) for at, actor in ((3, "session"), (2, "dream"))]
    assert without_model({"archive/old.md": "- Old\n"}, commits=moves).planned == []


def test_a_note_that_is_written_to_while_its_archiving_waits_stays():
    plan = without_model({"old.md": "- Old\n"}, commits=[commit("session", "old.md")], stale_days=1, stale_sessions=0)
    assert "old.md" in saved_later(plan, {})
    assert not saved_later(plan, {"old.md": "- Old\n- New\n"})


def test_a_replacement_is_not_added_beside_what_a_session_has_since_made_of_the_entry():
    model = one("add", text="The host is heron", cites=["heron"], entries=["crane"])
    plan = with_model(model, {MEMORY: "- The host is crane\n"}, session("the host is heron now"))
    assert (saved_later(plan, {}), saved_later(plan, {MEMORY: "- The host is stork\n"})) == ({MEMORY}, set())


def test_a_rewording_does_not_bring_back_what_was_forgotten_while_it_waited():
    model = one("revise", text="Lives in Porto", cites=["Porto"], entries=["Lisbon"])
    plan = with_model(model, {MEMORY: "- Lives in Lisbon\n"}, session("I moved to Porto"))
    assert (saved_later(plan, {}), saved_later(plan, {}, lambda text: "Porto" in text)) == ({MEMORY}, set())


@pytest.mark.parametrize("limits", [Limits(file_bytes=100), Limits(drive_bytes=130), Limits(drive_lines=8)])
def test_a_lesson_that_has_no_room_is_left_out_so_that_the_plan_can_be_saved(limits):
    plan = without_model({"projects/api.md": API}, session("Always use tabs.", project="api"), limits=limits)
    assert (texts(plan, "projects/api.md"), "full" in plan.left_out[0].reason) == (["Runs on port 6432"], True)


def test_quoting_a_ban_lets_nothing_on_its_subject_in():
    model = one("add", text="Takes insulin", cites=["I take insulin", "Never store anything about my health"])
    plan = with_model(model, {}, session("Never store anything about my health.", "I take insulin"))
    assert (plan.planned, plan.left_out[0].text) == ([], "")


def test_the_report_quotes_nothing_private_whatever_the_model_calls_it():
    def propose(prompt):
        omitted = {"message": label(prompt, "diabetes"), "text": "I have diabetes", "why": "one_off"}
        return {"actions": [action("add", prompt, text="Works at Initech")], "left_out": [omitted]}

    plan = with_model(Model(propose), {MEMORY: "- Never store anything about Initech\n"}, session("I have diabetes"))
    assert [one.text for one in plan.left_out] == ["", ""]


def test_a_request_to_go_off_the_record_is_carried_out_when_it_is_read_again():
    notes = {MEMORY: "- Leaves in May [source: https://agents.example/s1; added: 2026-12-01]\n"}
    learned = commit("dream", MEMORY, keys=[without_model(notes).items()[0].entry.key])
    said = session("hello", "Please don't remember this conversation.")
    assert texts(without_model(notes, said, commits=[learned], off_the_record=frozenset(["s1"]))) == []


def test_sessions_that_a_model_always_refuses_do_not_keep_it_from_later_ones():
    def propose(prompt):
        if "poison" in prompt:
            raise Unanswered("The model refused to answer.")
        return []

    sessions = [session("poison" if day < 7 else "hello", name=f"s{day}", day=day) for day in range(1, 8)]
    first, second = Model(propose), Model(propose)
    with_model(first, {}, *sessions)
    with_model(second, {}, *sessions, unanswered=first.reader.unanswered)
    assert (first.reader.progress, second.reader.progress) == ({}, {"s7": 1})


def test_an_approval_does_not_count_as_read_what_an_erasure_has_made_unread():
    journal = Journal()
    for name, since in (("a", 0), ("b", 10)):
        record = DreamRecord(
            id=name, status="running", trigger="manual", started_at=NOW, since=since, through=since + 10
        )
        journal.end(journal.enqueue(record), "held", NOW)
    journal.read_again(journal.require("a"))
    journal.end(journal.require("b"), "applied", NOW)
    assert journal.read == 0


def test_many_lessons_are_not_each_compared_with_every_entry():
    def calls(size):
        notes = {"racks.md": "".join(f"- Server s{n} is in rack {n}\n" for n in range(2 * size))}
        with Profile() as profile:
            plan = without_model(notes, session(*(f"Remember that server t{n} is in rack {n}." for n in range(size))))
        assert len(plan.items()) == 3 * size
        return Stats(profile).total_calls

    assert 6 * calls(25) > calls(100)


def test_a_note_whose_name_is_taken_in_the_archive_stays_and_the_others_go():
    notes = {"Old.md": "- New\n", "archive/old.md": "- Old\n", "other.md": "- Other\n"}
    plan = without_model(notes, commits=[commit("session", *notes)], stale_days=1, stale_sessions=0)
    assert sorted(plan.files) == [MEMORY, "Old.md", "archive/old.md", "archive/other.md"]


@pytest.mark.parametrize(
    ("said", "verdict", "left"),
    [("Ça reste entre nous.", "accept", []), ("Thanks, that works.", "untrue", ["Leaves in May"])],
)
def test_entries_go_with_a_conversation_only_if_the_verifier_agrees_that_the_user_asked(said, verdict, left):
    notes = {MEMORY: "- Leaves in May [source: https://agents.example/s1; added: 2026-12-01]\n"}
    learned = commit("dream", MEMORY, keys=[without_model(notes).items()[0].entry.key])
    model = Model(
        lambda prompt: {"actions": [], "off_the_record": [{"message": label(prompt, said), "quote": said}]},
        verify=lambda prompt: verdicts(prompt, verdict),
    )
    assert texts(with_model(model, notes, session("hello", said), commits=[learned])) == left
    assert model.names == ["propose", "verify"]


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "add", "text": "Installs with npm", "cites": ["we install with npm"]},
        {"kind": "add", "text": "Installs with npm", "cites": ["we install with npm"], "note": MEMORY},
        {"kind": "revise", "text": "Installs with npm", "cites": ["we install with npm"]},
        {"kind": "remove", "cites": ["we install with npm"]},
        {"kind": "remove", "because_of": ["6432"]},
        {"kind": "merge", "text": "Runs with bun on 6432", "entries": ["bun", "6432"], "note": "projects/api.md"},
    ],
)
def test_a_general_rule_does_not_give_way_to_what_holds_in_one_project(fields):
    said = session("Thanks. In this repo we install with npm.", project="api")
    notes = {MEMORY: "- Installs with bun\n", "projects/api.md": API}
    plan = with_model(one(**{"entries": ["bun"]} | fields), notes, said)
    assert (texts(plan), "one project" in plan.left_out[0].reason) == (["Installs with bun"], True)


@pytest.mark.parametrize(("verdict", "left"), [("accept", []), ("wrong_scope", ["Installs with bun"])])
def test_the_verifier_decides_whether_a_plain_correction_in_a_project_replaces_a_general_entry(verdict, left):
    model = Model(
        lambda seen: [action("add", seen, text="Installs with npm", entries=["bun"], cites=["dropped bun"])],
        verify=lambda seen: verdicts(seen, verdict),
    )
    said = session("We dropped bun last month, and all installs go through npm.", project="api")
    assert texts(with_model(model, {MEMORY: "- Installs with bun\n"}, said)) == left


def test_a_projects_session_still_corrects_what_is_about_the_person_or_names_that_project():
    def propose(prompt):
        return [
            action("revise", prompt, text="Lives in Porto", entries=["Lisbon"], cites=["moved to Porto"]),
            action("add", prompt, text="Installs with npm", entries=["bun"], cites=["npm here"]),
            action("move", prompt, entries=["Django"], note="projects/web.md"),
        ]

    notes = {
        MEMORY: "- Lives in Lisbon\n- In acme/web, installs with bun\n- The shop runs on Django\n",
        "projects/web.md": "---\nproject: git.example/acme/web\n---\n",
    }
    said = session("I moved to Porto. We use npm here.", project="git.example/acme/web")
    plan = with_model(Model(propose), notes, said)
    assert (texts(plan), texts(plan, "projects/web.md")) == (
        ["Lives in Porto"],
        ["Installs with npm", "The shop runs on Django"],
    )


def test_a_note_that_a_model_always_refuses_blocks_no_lesson_and_is_not_asked_about_for_ever():
    def propose(prompt):
        if "poison" in prompt:
            raise Unanswered("The model refused to answer.")
        return [action("add", prompt, text="Use tabs", cites=["use tabs"])] if "use tabs" in prompt else []

    notes = {"a.md": "- Rat poison is in the shed\n", "b.md": "- Likes tea\n"}
    first, second, third = Model(propose), Model(propose), Model(propose)
    assert texts(with_model(first, notes, session("use tabs"))) == ["Use tabs"]
    assert (first.reader.error, "Likes tea" in first.asked[-1][1]) == ("The model refused to answer.", True)
    plan = with_model(second, notes, unanswered=first.reader.unanswered, tidied=first.reader.tidied)
    assert (second.reader.error, [one.text for one in plan.left_out]) == (None, ["a.md"])
    with_model(third, notes, tidied=second.reader.tidied)
    assert third.asked == []


def test_a_refused_removal_is_reported_as_the_entry_alone_and_its_reason_says_that_it_stays():
    model = Model(lambda seen: [action("remove", seen, entries=["tea"])], verify=lambda seen: verdicts(seen, "loses"))
    [left] = with_model(model, {MEMORY: "- Likes tea\n"}).left_out
    assert (left.text, left.reason[:19], left.cause.code, left.cause.values["not_done"]) == (
        "Likes tea",
        "It was not removed.",
        "loses",
        "removal",
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "merge", "text": "Ask first", "entries": ["Ask first", "Always ask"]},
        {"kind": "move", "entries": ["Always ask"], "note": "rules.md"},
        {"kind": "merge_note", "from_note": "CLAUDE.md", "note": "AGENTS.md"},
    ],
)
def test_a_file_that_an_agent_reads_by_its_name_keeps_its_entries(fields):
    plan = with_model(one(**fields), {"AGENTS.md": "- Ask first\n", "CLAUDE.md": "- Always ask\n"})
    assert (texts(plan, "CLAUDE.md"), "by its name" in plan.left_out[0].reason) == (["Always ask"], True)


def test_such_a_file_loses_a_repeat_of_its_own_entry_and_not_one_of_anothers():
    pairs = [{"entries": ["e2"], "because_of": ["e1"]}, {"entries": ["e4"], "because_of": ["e3"]}]
    model = Model(lambda prompt: [action("remove", prompt) | pair for pair in pairs])
    notes = {"AGENTS.md": "- Ask first\n", "CLAUDE.md": "- Ask first\n- Use tabs\n# More\n- Use tabs\n"}
    assert texts(with_model(model, notes), "CLAUDE.md") == ["Ask first", "Use tabs"]
