"""What cards show on later pages, and to whom."""

import pytest

from tests.support.platform import remember, revise, write
from tests.support.visitor import Visitor


@pytest.fixture
def visitor(platform):
    with Visitor(platform) as visitor:
        yield visitor


def rows(page):
    return [row["text"].strip()[1:] for row in page.all("li") if "row-" in row.get("class", "")]


def test_an_entry_and_a_file_are_followed_back_onto_the_next_page(session, visitor):
    session.save(remember("Version 0", path="a"), remember("Other", path="a"), remember("Elsewhere"))
    session.save({"op": "move", "path": "a.md", "to": "b.md"})
    for number in range(20):
        session.save(revise(session.id_of(f"Version {number}", "b.md"), f"Version {number + 1}"))
    session.save({"op": "move", "path": "b.md", "to": "c.md"})
    base = visitor.enter().url.path.partition("/files")[0]
    entry = visitor.open(f"{base}/entries/{session.id_of('Version 20', 'c.md')}")
    assert rows(visitor.follow(entry, "Older")) == ["Version 0"]
    assert rows(visitor.follow(visitor.open(f"{base}/history?path=c.md"), "Older"))[2:] == ["Version 0", "Other"]


def test_every_line_of_a_long_change_can_be_reached(session, visitor):
    session.save(write("a.md", "".join(f"- Line {number}\n" for number in range(1_100))))
    page = visitor.follow(visitor.enter(page="history"), "And 1,088 more lines")
    assert (len(rows(page)), rows(visitor.follow(page, "And 100 more lines"))[-1]) == (1_000, "Line 1099")


def test_a_sessions_page_has_no_card_of_a_team_that_its_user_has_left_and_no_revert_for_a_reader(platform, visitor):
    for team in ("web", "api"):
        platform.team(team, ada="write")
    session = platform.open(teams=["web", "api"])
    for team in ("web", "api"):
        session.on(team).save(remember(f"Secret of {team}"))
    platform.team("web", ada="read")
    platform.team("api", bob="write")
    visitor.enter()
    page = visitor.open(session.source)
    assert (rows(page), [action for action in page.forms if "/cards/" in action]) == (["Secret of web"], [])
