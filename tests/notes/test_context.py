import pytest
from hypothesis import given
from hypothesis import strategies as st

from memrepo_notes.context import recall
from memrepo_notes.context.context import context_of
from memrepo_notes.context.write_back import restore_file
from memrepo_notes.errors import Refused
from memrepo_notes.files.files import MEMORY
from memrepo_notes.projects.projects import Projects, Scope
from tests.notes.drives import tree

SOURCE = f"https://memory.example/v1/sessions/{'a' * 38}"
NOTE = "projects/web.md"


def entry(text, day="2026-01-02"):
    return f"- {text} [source: {SOURCE}; added: {day}]\n"


FILES = {
    MEMORY: f"# Memory\n\n{entry('Likes tea')}  {entry('Green')}\n## Index\n- [[projects/web]]: Bun\n- [[projects/api]]: Go\n",
    NOTE: f"---\nproject: web\n---\n# Web\n\n{entry('Uses bun')}- Deploys daily\n",
    "projects/web/style.md": entry("Indents with tabs"),
    "projects/api.md": "---\nproject: api\n---\n- Uses Go\n",
}
RECALLED = "\n[Recalled from projects/web/style.md]\n- Indents with tabs [added: 2026-01-02]\n"


def scope_of(files, project="web"):
    return Scope(Projects(tree(files)), project)


def written_back(text, path=MEMORY, files=FILES, project="web"):
    return restore_file(path, text.encode(), scope_of(files, project)).decode()


def test_a_context_is_memory_and_then_the_projects_note_with_dates_and_no_sources():
    assert context_of(scope_of(FILES), 25_000).text == (
        "# Memory\n\n- Likes tea [added: 2026-01-02]\n  - Green [added: 2026-01-02]\n\n"
        "## Index\n- [[projects/web]]: Bun\n- [[projects/api]]\n\n"
        "[This project's note: projects/web.md]\n# Web\n\n- Uses bun [added: 2026-01-02]\n- Deploys daily\n"
    )


def test_a_context_of_ordinary_stamped_entries_is_at_most_60_percent_of_the_file():
    text = "# Memory\n\n" + "".join(entry(f"Service {n} is deployed by hand, and only on weekdays") for n in range(200))
    context = context_of(scope_of({MEMORY: text}, None), 25_000)
    assert (context.truncated, len(context.keys)) == (False, 200)
    assert len(context.text) <= 0.6 * len(text)


LINES = st.lists(
    st.sampled_from(
        [
            entry("Entrée"),
            entry("長" * 200),
            "  - nested\n",
            "## Index\n",
            "- [[a]]: b\n",
            "# T\n",
            "```\n",
            "Do:\n",
            "\n",
        ]
    ),
    max_size=60,
).map("".join)


@given(LINES, LINES, st.integers(0, 3_000))
def test_a_context_is_never_over_its_budget(memory, note, budget):
    scope = scope_of({MEMORY: memory, NOTE: f"---\nproject: web\n---\n{note}"})
    assert len(context_of(scope, budget).text.encode()) <= budget


@given(st.integers(400, 4000), st.integers(0, 200), st.integers(0, 200))
def test_a_shortened_context_has_whole_lines_and_the_index_and_says_what_is_left_out(budget, entries, links):
    lines = ["# Memory", *(f"- Entrée {n}" for n in range(entries)), "## Index", *(f"- [[n{n}]]" for n in range(links))]
    text = "\n".join(lines) + "\n"
    context = context_of(scope_of({MEMORY: text}, None), budget)
    assert len(context.text.encode()) <= budget
    assert context.truncated == (len(text.encode()) > budget)
    if context.truncated:
        *shown, _, notice = context.text.splitlines()
        assert set(shown) <= set(lines)
        assert f" {len(lines) - len(shown)} lines were left out" in notice
        assert links * 11 + 10 > (budget - 160) * 3 / 4 or shown[-links - 1 :] == lines[-links - 1 :]


def test_the_newest_entries_of_both_notes_outlast_the_old_ones():
    def note(name):
        old = "".join(entry(f"{name} old {n}", "2025-01-01") for n in range(300))
        return f"{old}{entry(f'{name} newest')}- {name} unstamped\n## Later\n{old}"

    context = context_of(scope_of({MEMORY: note("Own"), NOTE: f"---\nproject: web\n---\n{note('Web')}"}), 3_000)
    for name in ("Own", "Web"):
        assert [f"- {name} {text}" in context.text for text in ("old 0 ", "newest", "unstamped", "old 150")] == [
            True
        ] * 3 + [False]


def test_what_is_recalled_keeps_to_its_budget_and_passes_over_what_is_too_long():
    excerpts = [
        recall.Excerpt("a.md", lines) for lines in (f"- {'é' * 60}\n", "- One\n" + "  - more\n" * 20, "- Two\n")
    ]
    assert recall.within(excerpts, 100) == (f"\n[Recalled from a.md]\n- One\n{recall.MORE}\n- Two\n", [1, 2])


@pytest.mark.parametrize(
    ("project", "recalled"), [(None, ""), (None, RECALLED), ("web", ""), ("web", RECALLED), ("api", "")]
)
def test_a_context_that_is_written_back_is_the_file_again(project, recalled):
    context = context_of(scope_of(FILES, project), 25_000).text + recalled
    assert written_back(context, project=project) == FILES[MEMORY]
    assert written_back(f"{context}- New\n", project=project) == f"{FILES[MEMORY]}- New\n"
    assert written_back(context.replace("## Index", "- New\n## Index"), project=project) == FILES[MEMORY].replace(
        "## Index", "- New\n## Index"
    )


def test_a_context_that_is_written_to_the_projects_note_leaves_memory_out_of_it():
    context = context_of(scope_of(FILES), 25_000).text + "- New\n" + RECALLED
    assert written_back(context, NOTE) == f"# Web\n\n{entry('Uses bun')}- Deploys daily\n- New\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Uses bun", "Uses bun 2"),
        ("Deploys daily", "Deploys hourly"),
        ("# Web\n", "# Web\n- Tests with vitest\n"),
        ("with tabs", "with spaces"),
        ("style.md]", 'style.md, in the shared drive "team"]'),
    ],
)
def test_a_context_whose_other_notes_were_edited_is_not_stored_as_memory(old, new):
    with pytest.raises(Refused, match="Read '"):
        written_back((context_of(scope_of(FILES), 25_000).text + RECALLED).replace(old, new))


def test_a_shortened_context_does_not_replace_the_note_that_it_shortened():
    files = FILES | {NOTE: FILES[NOTE] + "".join(entry(f"Fact {n}") for n in range(100))}
    context = context_of(scope_of(files), 1_000).text
    assert written_back(context, files=files) == FILES[MEMORY]
    with pytest.raises(Refused, match="shortened context"):
        written_back(context, NOTE, files)


@given(LINES)
def test_a_file_that_is_no_context_is_stored_as_it_is(text):
    assert written_back(text) == text
