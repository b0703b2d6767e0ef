"""The Projects tab: what it shows is what a session gets."""

from tests.support.platform import remember, write
from tests.support.visitor import Visitor

REMOTE = "git@git.example:acme/web.git"


def context_on(page):
    return page.all("pre", id="context")[0]["text"].removeprefix("\n")


def test_each_project_shows_the_context_that_a_session_in_it_is_given(platform, session):
    platform.team("support", ada="write")
    session.save(remember("Wants <b>short</b> answers"))
    web = platform.open(project=REMOTE, teams=["support"])
    web.save(remember("Installs with bun"), remember("Tests with vitest"))
    web.on("support").save(remember("Deploys on Tuesdays"))
    platform.open(project="api").save(remember("Installs with uv"))
    opened = platform.open(project=REMOTE, teams=["support"])
    with Visitor(platform) as visitor:
        projects = visitor.follow(visitor.enter(), "Projects")
        assert "2 entries" in projects.text
        project = visitor.follow(projects, "git.example/acme/web")
        assert context_on(project) == opened.context
        assert ("with bun" in opened.context, "with uv" in project.text) == (True, False)
        assert context_on(visitor.follow(projects, "api")) == platform.open(project="api").context
        outside = visitor.follow(projects, "What a session outside any project starts with")
        assert context_on(outside) == platform.open().context
        [in_team] = (one["href"] for one in project.all("a") if one["text"] == "support" and "context" in one["href"])
        assert context_on(visitor.open(in_team)) == opened.on("support").context
        assert "Tuesdays" in opened.on("support").context


def test_looking_at_a_project_adopts_no_note(platform, session):
    session.save(write("projects/web.md", "- Installs with bun\n"))
    tip = session.tip()
    with Visitor(platform) as visitor:
        projects = visitor.follow(visitor.enter(), "Projects")
        assert "No projects yet" in projects.text
        shown = context_on(visitor.open(f"{projects.url}/context?project=web"))
        assert visitor.open(f"{projects.url}/context?project=a%00b").status == 422
    assert (session.tip(), shown) == (tip, platform.open(project="web").context)
