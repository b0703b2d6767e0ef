from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memrepo_dreaming.meaning import contradiction
from memrepo_dreaming.planning import consolidating
from memrepo_dreaming.planning.indexing import reachable
from memrepo_notes.changes import Forget, Move, Remember, Revise
from memrepo_notes.files import MEMORY
from memrepo_notes.limits import Limits
from memrepo_notes.tidy import tidy
from tests.dreaming.planning import NOW, dream, plan_for, read, transcript
from tests.notes.drives import Drive, entries, texts

INDEX = "\n## Index\n"


def stamped(text, day, source="a"):
    return f"- {text} [source: s://{source}; added: 2030-03-{day:02}]\n"


def rounds_of(plan):
    return [[one.step for one in plan.planned if one.round == at] for at in {one.round: 0 for one in plan.planned}]


@pytest.mark.parametrize(
    "files",
    [
        {"web.md": stamped("Uses npm", 1), "api.md": stamped("Uses npm", 2)},
        {"web.md": stamped("Uses npm", 1), "api.md": stamped("Has moved from npm to bun", 2)},
        {"a.md": "## Web\n" + stamped("Never squash commits", 1) + "## API\n" + stamped("Always squash commits", 2)},
        {"a.md": "For the web:\n- Uses npm\n\nFor the API:\n- Uses npm\n"},
        {"a.md": "## Do\n- Squash commits\n## Don't\n- Squash commits\n"},
        {"a.md": "1. Run the tests\n2. Build\n3. Run the tests\n"},
        {"a.md": "- Ships on Monday [owner: kim]\n- Ships on Monday [owner: lee]\n"},
        {"a.md": "- Always squash commits\n- Never squash commits\n"},
        {"a.md": stamped("Always squash commits", 1) + "  - the bot needs it\n" + stamped("Never squash commits", 2)},
        {MEMORY: "# Memory\n\n- Prefers email\n" + INDEX, "people/kim.md": "- Prefers email\n"},
        {MEMORY: "# Memory\n\n" + stamped("Code freeze until 2030-01-01", 1) + INDEX},
    ],
)
def test_entries_stay_where_their_place_their_details_or_their_dates_leave_a_doubt(files):
    plan = plan_for(files)
    assert Counter(texts(plan.files)) == Counter(texts(plan.material.files))


def test_a_merge_keeps_every_source_detail_and_key_and_the_bytes_of_all_else():
    note = (
        "\ufeff# Tools\r\n\r\n* likes tea [source: s://a; added: 2030-01-01; topic: drink]\r\n  - green\r\n* Other\r\n"
    )
    plan = plan_for({"tools.md": note + "* Likes tea. [added: 2030-02-02; source: s://b]\r\n  - not iced\r\n\r\nProse"})
    assert read(plan, "tools.md") == (
        "\ufeff# Tools\r\n\r\n* Other\r\n"
        "* Likes tea. [source: s://a; source: s://b; added: 2030-02-02; topic: drink]\r\n"
        "  - not iced\r\n  - green\r\n\r\nProse"
    )


def test_what_memory_md_says_is_not_needed_again_in_a_note():
    plan = plan_for(
        {MEMORY: stamped("Prefers tabs", 1) + INDEX + "- [[web]]\n", "web.md": stamped("Prefers tabs", 2, "b")}
    )
    assert [(entry.path, entry.stamp()[0]) for entry in entries(plan.files)] == [(MEMORY, ("s://a", "s://b"))]


@pytest.mark.parametrize(("days_ago", "kept"), [(1, "Always squash commits"), (9, "Never squash commits")])
def test_a_lesson_replaces_an_older_entry_and_yields_to_a_newer(days_ago, kept):
    said = transcript("From now on, always squash commits.", at=NOW - timedelta(days_ago))
    assert texts(plan_for({MEMORY: stamped("Never squash commits", 10)}, said).files) == [kept]


def test_of_lessons_that_contradict_the_last_is_learned():
    said = transcript("Always squash commits.", "Never squash commits.")
    again = transcript("Always squash commits.", session="later", at=NOW + timedelta(hours=1))
    assert texts(plan_for({}, said).files) == ["Never squash commits"]
    assert texts(plan_for({}, again, said).files) == ["Always squash commits"]


def test_the_index_and_the_links_are_made_true():
    index = "- [[gone]]\n- [[kept]]\n- [[kept]]\n- [[billing]]: invoices\n- [Site](https://example.com)\n"
    files = {"kept.md": "- See [[Billing]] and [[nowhere]]\n", "projects/billing.md": "", "lost.md": "", "q.sql": ""}
    plan = plan_for({MEMORY: INDEX + index, **files})
    assert (
        read(plan)
        == INDEX + "- [[kept]]\n- [[projects/billing]]: invoices\n- [Site](https://example.com)\n- [[lost]]\n"
    )
    assert read(plan, "kept.md") == "- See [[projects/billing]] and [[nowhere]]\n"


def test_a_section_moves_whole_with_its_prose_and_facts_go_before_preferences():
    section = "## Billing\n\nIt runs nightly.\n\n| a | b |\n|---|---|\n\n### Quirks\n" + "- A quirk of some length\n"
    liked = "## Reviews\n" + "".join(f"- Prefers reviews of kind {n}\n" for n in range(7))
    plan = plan_for({MEMORY: f"# Memory\n\n{section}\n{liked}"}, limits=Limits(context_bytes=300))
    assert (read(plan, "billing.md"), read(plan)) == (section, f"# Memory\n\n{liked}{INDEX}- [[billing]]\n")


def test_a_word_that_any_entry_may_hold_names_no_topic():
    lines = "".join(f"- Host h{n} from r{n}\n- Disk d{n} from s{n}\n- Cable c{n} is red\n" for n in range(20))
    plan = plan_for({MEMORY: f"# Memory\n\n{lines}"}, limits=Limits(context_bytes=400))
    assert plan.files.keys() == {MEMORY, "host.md", "disk.md", "cable.md"}


def test_an_index_that_is_too_long_goes_on_in_another_note():
    listed = "".join(f"- [[note-{n}]]\n" for n in range(100))
    plan = plan_for(
        {MEMORY: INDEX + listed} | {f"note-{n}.md": "" for n in range(200)}, limits=Limits(context_bytes=500)
    )
    assert len(read(plan)) <= 500
    assert reachable(plan.files, [MEMORY]) == plan.files.keys()


def test_entries_are_not_compared_in_pairs(monkeypatch):
    compared = Counter()

    def counting(*arguments):
        compared[size] += 1
        return contradiction.replaces(*arguments)

    monkeypatch.setattr(consolidating, "replaces", counting)
    monkeypatch.setattr(consolidating, "announces_change", counting)
    for size in (200, 800):
        lines = (
            stamped(f"The port of service {n} is {n % 7}", 1) + stamped(f"The default branch is b{n}", 1)
            for n in range(size)
        )
        plan_for({"a.md": "".join(lines)})
    assert 0 < compared[800] < 6 * compared[200]


SAID = [
    "Prefers tabs", "prefers tabs.", "Uses npm", "Has moved from npm to bun", "Always squash commits",
    "Never squash commits", "Kim leads billing", "Kim runs the CI", "See [[web]]", "The demo is on 2030-01-01",
]  # fmt: skip
lines = st.one_of(
    st.builds(stamped, st.sampled_from(SAID), st.integers(1, 3), st.sampled_from("ab")),
    st.sampled_from(
        [
            *(f"- {text}\n" for text in SAID),
            "  - a detail\n",
            "\n",
            "Some prose.\n",
            "## Tools\n",
            "## Web\n",
            "### Deep\n",
        ]
    ),
    st.sampled_from([INDEX, "- [[gone]]\n", "- [[tools]]\n", "1. A step\n", "```\n- Prefers tabs\n```\n"]),
)
drives = st.fixed_dictionaries(
    {MEMORY: st.lists(lines, max_size=14).map("".join)},
    optional=dict.fromkeys(["tools.md", "projects/web.md"], st.lists(lines, max_size=6).map("".join)),
)
heard = st.lists(st.sampled_from(["Always squash commits.", "Never squash commits.", "no, we use uv here"]), max_size=2)


@settings(max_examples=settings.default.max_examples // 2)
@given(drives, heard, st.sampled_from([300, 25_000]))
def test_a_plan_accounts_for_every_entry_and_a_second_dream_changes_nothing(files, said, budget):
    limits = Limits(context_bytes=budget)
    plan = plan_for(files, transcript(*said), limits=limits)
    before, after = plan.material.files, plan.files
    left = Counter(texts(before))
    for one in plan.planned:
        if one.action.kind != "move":
            left.subtract(entry.text for entry in one.action.before)
            left.update(entry.text for entry in one.action.after if one.step.add or one.step.lines)
    assert +left == Counter(texts(after))

    def prose(tree):
        return sorted(
            line for file in tree.values() for line in file.data.split(b"\n") if line.startswith((b"Some", b"```"))
        )

    assert prose(before) == prose(after)
    saved, skipped = tidy(before, rounds_of(plan))
    assert ({path: file.data for path, file in saved.files.items()}, skipped) == (
        {path: file.data for path, file in after.items()},
        [],
    )
    # What a dream has moved out of MEMORY.md is not pruned on the same day; this drive has no history to say so.
    assert [one.action for one in dream(after, limits=limits).planned if one.action.kind != "prune"] == []


@settings(max_examples=settings.default.max_examples // 2)
@given(drives, st.sampled_from([300, 25_000]), st.data())
def test_whatever_a_session_does_during_a_dream_stands(files, budget, data):
    drive = Drive(files)
    plan = dream(drive.files, limits=Limits(context_bytes=budget))
    ids = data.draw(
        st.lists(st.sampled_from([entry.id for entry in entries(drive.files)] or [None]), max_size=2, unique=True)
    )
    changes = [
        change
        for entry, change in zip(ids, [Forget(ids[0]), Revise(ids[-1], "Revised")] if ids else [], strict=False)
        if entry
    ]
    changes.append(Remember("Added", data.draw(st.sampled_from([MEMORY, "tools.md"])), "Web"))
    if "tools.md" in files and data.draw(st.booleans()):
        changes.append(Move("tools.md", "moved.md"))
    drive.save(*changes)
    theirs, both = Counter(drive.texts), Counter(texts(tidy(drive.files, rounds_of(plan))[0].files))
    assert (both["Added"], both["Revised"]) == (theirs["Added"], theirs["Revised"])
    assert not any(count > theirs[text] for text, count in both.items() if "[[" not in text)
    assert all(both[text] for text in ("Kim leads billing", "Kim runs the CI") if theirs[text])


@pytest.mark.parametrize("paths", [("a.md", "b.md"), ("work.md", "notes.md"), ("team.md", MEMORY)])
def test_the_same_entry_in_two_notes_is_merged_if_one_of_them_has_no_subject(paths):
    assert texts(plan_for(dict.fromkeys(paths, "- Kim leads billing\n")).files) == ["Kim leads billing"]


def test_a_line_of_the_index_that_states_a_rule_stays_although_its_note_is_gone():
    assert plan_for({MEMORY: INDEX + "- [[billing]]: never refund without asking\n"}).planned == []
