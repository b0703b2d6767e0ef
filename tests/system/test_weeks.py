"""A developer works for four weeks in three projects whose conventions contradict each other."""

import re

from tests.support.platform import ok, remember, said
from tests.support.world import DAY, running

# What each project's agents save, and what only a dream learns, name words that no other project has.
PROJECTS = {
    "git.example/acme/web": ("bun", "vitest", "tabs", "Vercel"),
    "git.example/acme/api": ("uv", "pytest", "spaces", "Kubernetes"),
    "git.example/labs/web": ("cargo", "nextest", "rustfmt", "Nomad"),
}
TASKS = ["install the packages", "run the tests", "indent new code", "deploy the release"]


def remote(project, day):
    host, _, path = project.partition("/")
    return [project, f"https://{project}.git", f"git@{host}:{path}.git", f"ssh://git@{project}/"][day % 4]


def teach(session, project, week):
    word, folder = PROJECTS[project][week], session.project["path"].removesuffix(".md")
    if week == 0:
        session.tell(said("assistant", "I'll install it with pip."), f"no, we use {word} here")
    elif week == 1:
        session.save(remember(f"Run the tests with {word}", description=f"Has {word}"))
    elif week == 2:
        session.tell(f"From now on, indent new code with {word}.")
    else:
        session.save(remember(f"Deploy the release to {word}", path=f"{folder}/releases", description=f"On {word}"))


def given_to(session):
    """Return all that a session is given without asking for another project."""
    recalled = [ok(session.recalling(task))["context"] for task in TASKS]
    found = [text for query in (*TASKS, "use here", "has") for text in session.search(query)]
    return "\n".join([session.instructions, session.context, *recalled, *found])


def facts_in(text):
    return {word for words in PROJECTS.values() for word in words if re.search(rf"\b{word}\b", text)}


def test_each_project_is_given_its_own_facts_and_never_anothers(tmp_path):
    with running(tmp_path, search_model="off") as world, world.platform() as platform:
        platform.open().save(remember("Wants short answers"))
        for week in range(4):
            for day, (project, words) in enumerate(PROJECTS.items()):
                session = platform.open(project=remote(project, week + day), task=TASKS[week])
                assert facts_in(given_to(session)) == set(words[:week])
                teach(session, project, week)
                world.now += 2 * DAY
            assert session.dream()["status"] != "failed"
            world.now += DAY

        # One session visits two projects, and each of its lessons stays where it was said.
        (first, _), (second, _), _ = PROJECTS.items()
        visitor = platform.open(project=first)
        visitor.tell("From now on, sign every commit.")
        world.now += 60
        ok(visitor.changing(project=second))
        visitor.tell("From now on, squash every branch.")
        visitor.dream()

        for project, words in PROJECTS.items():
            session = platform.open(project=project, task=TASKS[3])
            assert facts_in(session.context) == facts_in(given_to(session)) == set(words)
            lessons = [
                "Wants short answers" in session.context,
                "every commit" in session.context,
                "every branch" in session.context,
            ]
            assert lessons == [True, project == first, project == second]
        without = platform.open(task=TASKS[3])
        assert (without.texts(), without.recalled) == (["Wants short answers"], [])
