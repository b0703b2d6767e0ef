"""Reading free Markdown, Claude Code's memory files and mem0's JSON as facts."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, NEW_MEMORY, File
from memrepo_notes.imports import ArchiveMember, FactLayout, claude_code, mem0
from memrepo_notes.markdown import Kind
from memrepo_notes.text import words

LONG = "The billing service is the one that nobody may deploy on a Friday."


def read(text, name="CLAUDE.md"):
    data = text.encode()
    return claude_code.read([ArchiveMember(name, len(data), data.__bytes__)], "web").facts


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Use bun,\nnever npm.\nLint first.\n", [("Use bun, never npm.", ""), ("Lint first.", "")]),
        ("- Use bun,\n  never npm\n  - or yarn\n", [("Use bun, never npm", "  - or yarn\n")]),
        ("Never:\n- push to main\n- skip CI\n", [("Never: push to main", ""), ("Never: skip CI", "")]),
        ("To release:\n1. Tag\n2. Push\n", [("To release:", "  1. Tag\n  2. Push\n")]),
        ("Build with:\n\n```sh\nmake\n\n- x\n```\n", [("Build with:", "  ```sh\n  make\n\n  - x\n  ```\n")]),
        ("| Task | Run |\n|---|---|\n| Test | `a \\| b` |\n", [("Task: Test; Run: `a | b`", "")]),
        ("Ports:\n| App | Port |\n|-|-|\n| web | 80 |\n", [("Ports: App: web; Port: 80", "")]),
        (f"{LONG}\nIt is old.\n", [(f"{LONG} It is old.", "")]),
        (f"{LONG}\nUse bun.\nLint first.\n", [(LONG, ""), ("Use bun.", ""), ("Lint first.", "")]),
        ("Use bun.\n**Why:** speed\n\n**How to apply:**\n- in CI\n", [("Use bun.", "  - **Why:** speed\n  - **How to apply:**\n    - in CI\n")]),
        ("See [[other]], [the plan](plan.md) and `[[ -f x ]]`.\n", [("See other, the plan (plan.md) and `[[ -f x ]]`.", "")]),
        ("<!-- a comment -->\n---\n## Notes\n## Never push to main\n", [("Notes", ""), ("Never push to main", "")]),
        ("\x1b[32m- Use bun\x1b[0m\n", [("Use bun", "")]),
        ("<!-- a\ncomment --> Use bun. <!-- b -->\n", [("Use bun.", "")]),
        ("# Never mock the database\n\n**Why:** it hid a bug\n", [("Never mock the database", "  - **Why:** it hid a bug\n")]),
    ],
)  # fmt: skip
def test_prose_becomes_facts_that_stand_alone(text, facts):
    for ending in ("\n", "\r\n"):
        assert [(fact.text, fact.details) for fact in read(text.replace("\n", ending))] == facts


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("# Legacy API only\nUse XML.\n## Tests\n- Use nose\n", [("Legacy API only", "Use XML."), ("Legacy API only / Tests", "Use nose")]),
        ("# CLAUDE.md\n## Style\n### No emojis\n### 不要用分号\n", [("Style", "No emojis"), ("Style", "不要用分号")]),
        ("# Use pnpm\n<!-- later -->\n", [(None, "Use pnpm")]),
        ("## CI\n<details>\n<summary><b>On Macs</b></summary>\n\n- Use brew\n</details>\nUse make.\n", [("CI / On Macs", "Use brew"), ("CI", "Use make.")]),
        ("<details open><summary>Ports</summary>Web is on 80.</details>\n", [("Ports", "Web is on 80.")]),
        ("<details>\n  <summary>\n  Old setup\n  </summary>\n\n## Node\nUse 18.\n</details>\n", [(None, "Old setup"), ("Node", "Use 18.")]),
        ('<div align="center">\nNever write `<div>` or `</details>`\n</div>\n', [(None, "Never write `<div>` or `</details>`")]),
    ],
)  # fmt: skip
def test_titles_headings_and_summaries_are_sections_or_else_facts(text, facts):
    assert [(fact.section, fact.text) for fact in read(text)] == facts


def test_what_becomes_no_fact_is_reported():
    data = b"---\npaths: src/**\n---\n<!-- Ask Kim -->\nSee @docs/git.md\n"
    found = claude_code.read([ArchiveMember("CLAUDE.md", len(data), data.__bytes__)], "web")
    assert list(found.skipped) == [f"CLAUDE.md ({part})" for part in ("comments", "front matter", "@ files")]
    assert [fact.bullet for fact in found.facts] == ["- See @docs/git.md [source: claude-code:CLAUDE.md]\n"]


def test_a_description_is_kept_only_where_the_body_lacks_it():
    def fact(description, body):
        (found,) = read(f"---\nname: x\ndescription: {description}\ntype: feedback\n---\n{body}\n", "x.md")
        return found.text, found.details

    assert fact('"Use bun"', "Use bun, never npm.") == ("Use bun, never npm.", "")
    assert fact(">-\n  Use bun:\n  always", "**Why:** speed") == ("Use bun: always", "  - **Why:** speed\n")
    assert fact("About package managers", "Use bun.") == ("Use bun.", "  - In short: About package managers\n")


LINES = ["", "- {}", "  - {}", "1. {}", "{}", "{}:", "  {}", "    {}", "**Why:** {}", "```", "| {} |", "|---|", "> {}"]
LINES += ["# {}", "## {}", "### {}", "<details>", "<summary>{}</summary>", "</details>"]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_no_word_is_lost_and_the_notes_have_nothing_but_entries(shapes):
    text = "".join(shape.format(f"word{at}") + "\n" for at, shape in enumerate(shapes))
    files = FactLayout(read(text), {MEMORY: File(NEW_MEMORY)}).files
    kept = [block for file in files.values() for section in file.note.sections for block in section.body]
    assert all(block.is_bullet for block in kept)
    assert set(words(text)) - {"1", "details", "summary"} <= set(
        words("".join(fact.bullet + str(fact.section) for fact in read(text)))
    )
    assert all(fact.text in "".join(block.raw for block in kept if block.kind is Kind.ENTRY) for fact in read(text))


RECORD = {
    "id": "m1",
    "memory": "\x1b[32mLikes\ntea\x1b[0m",
    "user_id": "ada",
    "created_at": "2024-07-19T23:30:00.123456-07:00",
}
IN_TYPESCRIPT = {"id": "m1", "memory": "Likes tea", "userId": "ada", "createdAt": "2024-07-20T12:00:00.000Z"}


@pytest.mark.parametrize(
    "data",
    [
        json.dumps([RECORD]).encode(),
        json.dumps({"results": [RECORD], "relations": []}).encode("utf-16"),
        json.dumps([{"count": 1, "results": [RECORD]}, {"count": 1, "results": []}]).encode("utf-8-sig"),
        f"{json.dumps(RECORD)}\r\n\r\n".encode(),
        json.dumps({"results": [IN_TYPESCRIPT]}).encode(),
        json.dumps([RECORD | {"created_at": 1_721_476_800_000, "updated_at": None}]).encode(),
    ],
    ids=range(6),
)
def test_each_shape_of_mem0_gives_the_same_fact(data):
    assert (mem0.is_json(data), mem0.is_json(b"[![CI](ci.svg)](ci)\n\n# Web\n")) == (True, False)
    assert [fact.bullet for fact in mem0.read(data, "ada", None).facts] == [
        "- Likes tea [source: mem0:m1; added: 2024-07-20]\n"
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{'memory': 'Printed by Python'}]", "line 1 column 3"),
        ('[{"memory": "a", "created_at": "01/02/2024"}]', "memory 1 is '01/02/2024'"),
        ("[1]", "no mem0 record"),
        ("[" * 100_000, "nested"),
        ("[" + "{}," * 1_000_001, "one user at a time"),
        ("[" + " " * (32 << 20), "over 32 MiB"),
        ("{}" * 100_001, "over 100,000 memories"),
    ],
    ids=range(7),
)
def test_what_is_no_mem0_export_is_refused_with_the_cause(text, cause):
    with pytest.raises(Refused) as refusal:
        mem0.read(text.encode(), None, None)
    assert cause in refusal.value.detail
