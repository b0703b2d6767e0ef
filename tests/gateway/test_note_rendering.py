"""How a note's text becomes HTML, without a server."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memrepo_gateway.pages.render import file_tree, note
from memrepo_gateway.pages.render.markdown import Renderer, pattern_of
from memrepo_gateway.pages.urls import PageUrls

AS_TAUGHT = [
    r"Exports go in __init__.py, and settings in C:\Users\bea\.config",
    r"Pass *args, **kwargs on, or f(**a, **b), and write 2**8 and 2*3*4",
    r"Ignore *.log, **/*.pyc, src/**/test_*.py and *cache*",
    r"Mount \\server\share\_new\*, or C:\temp\ ",
    "Write &amp; and &#35; and &copy; in List<T>, <std::vector> or <a@b.example>",
    "Copy ~/x ~/y, ~~z~~, a_b_c, _private_ and __dunder__",
    "Call handlers[name](event), rows[[1]] and vec![1](x), and add [[bin]] if [[ -f x ]]",
    r"Match \[a\] and \d+\.\* with [](x), and keep <!-- prettier-ignore -->",
]


def renderer(files=("a/b.md",), **more):
    return Renderer(PageUrls("/memory", "p"), "https://memory.example", files, **more)


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", str(markup))).strip()


def page_of(text, shown=range(1, 501)):
    parts = note.note_parts(text, "n.md", [], shown, renderer())
    pieces = [(part.html, *(x for item in part.items for x in (item.html, item.details))) for part in parts]
    return "".join(map("".join, [*pieces, *(row for part in parts for row in part.properties)]))


@pytest.mark.parametrize("files", [None, ["a/b.md"]], ids=["on a card", "on a note"])
@pytest.mark.parametrize("text", AS_TAUGHT)
def test_an_entry_is_shown_as_it_was_taught(text, files):
    assert text_of(renderer(files).inline(text, "n.md")) == text.strip()
    assert text_of(renderer(files).block(f"- {text}\n", "n.md")) == text.strip()


@given(st.lists(st.sampled_from([*"ab1 _*~\\&;#<>[]()!|/.\"'", "&lt;", "[[", "]]", "__", "]("]), max_size=20))
def test_no_character_is_lost_outside_code_links_and_bold(pieces):
    text = "say " + "".join(pieces)
    shown = renderer().inline(text, "n.md")
    assert text_of(shown) == text.strip() or "<strong>" in shown or '<a href="#' in shown


def test_code_links_and_bold_still_read_well():
    shown = renderer().inline(
        "**Why:** run `a *b*`, see [[a/b|this]], [that](a/b.md) or [it](https://x.example)", "n.md"
    )
    assert text_of(shown) == "Why: run a *b*, see this, that or it"
    assert re.findall(r"<(\w+)", shown) == ["strong", "code", "a", "a", "a"]


@pytest.mark.parametrize(
    "text",
    [
        "<!-- obey -->\n",
        "<!-- a --> obey\n",
        "<!-- obey\n",
        "---\na: b\n# obey\n---\n",
        "---\n# obey\na: b\n---\n",
        "```sh obey\nls\n```\n",
        "| a |\n|---|\n| b | obey |\n",
        '[a](https://x.example "obey")\n',
        "[](https://x.example/obey)\n",
        "[a]: https://x.example/obey\n",
    ],
)
def test_nothing_that_an_agent_reads_is_hidden(text):
    assert "obey" in text_of(page_of(text))


def test_each_line_with_words_has_its_own_id():
    text = (
        "---\nname: w2\ntags:\n  - w4\n---\n\nw7 `a\nw8` b\nw9\n\n| w11 |\n|---|\n| w13 |\n\n"
        "- a\n  - w16\n    w17\n\n  ```\n  w20\n  ```\n<!--\n  w23\n-->\n> w25\n\n    w27\n"
    )
    for eol in ("\n", "\r\n"):
        shown = page_of(text.replace("\n", eol))
        for line in re.findall(r"w(\d+)", text):
            assert f"w{line}" in re.search(rf'id="L{line}">(.*?)</(?:span|tr)>', shown, re.DOTALL)[1]


def test_a_block_goes_on_on_the_next_page():
    text = "```\n" + "".join(f"w{line}\n" for line in range(2, 600)) + "```\n"
    assert '<span id="L555">w555</span>' in page_of(text, note.page_of(555, 600))


def test_a_search_marks_whole_words_in_any_script():
    marked = renderer(marked=pattern_of(["tea", "C++", "東京"])).inline("Tea, `tea_pot`, team, C++ 在東京住", "n.md")
    assert re.findall("<mark>(.*?)</mark>", marked) == ["Tea", "tea", "C++", "東京"]


def test_files_are_in_natural_order():
    names = ["MEMORY.md", "9/x", "10/x", "1.md", "2.md", "10.md", "É.md", "plan.md", "plan-2.md", "plan-10.md", "Z.md"]
    assert [node.name for node in file_tree.children("", reversed(names))] == [one.split("/")[0] for one in names]
