"""Dreams with a model, through `memrepo serve` and a stand-in for each provider."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from scripts.launch import Process
from tests.dreaming.planning import action, label, verdicts
from tests.support.platform import Platform, eventually, forget, ok, remember, said, total
from tests.support.stand_in import Failure, Prose, Refusal, StandIn

pytestmark = pytest.mark.processes

PROVIDERS = ("anthropic", "openai")
MODEL_KEY = "a-key-for-the-stand-in"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
OVERLAPPING = ("The staging database is reset on Mondays", "Staging is reset by a cron job")
MERGED = "The staging database is reset on Mondays by a cron job"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with ExitStack() as stack:
        started = {}
        for provider in PROVIDERS:
            model, folder = stack.enter_context(StandIn()), tmp_path_factory.mktemp(provider)
            settings = {
                "MEMREPO_DREAM_MODEL": f"{provider}:stand-in",
                "MEMREPO_DREAM_BASE_URL": f"{model.url}/v1",
                "MEMREPO_DREAM_API_KEY": MODEL_KEY,
                "MEMREPO_DREAM_MAX_SECONDS": "4" if provider == "anthropic" else "60",
            }
            process = Process(["serve", "--data-dir", str(folder / "data")], folder / "serve.log", settings)
            stack.callback(process.stop)
            started[provider] = model, process
        yield {provider: (model, process.wait_until_ready()) for provider, (model, process) in started.items()}
    for _, process in started.values():
        log = process.log.read_text()
        assert not [word for word in ('"level": "error"', MODEL_KEY, "taging", "tabs", "Warning") if word in log]


@pytest.fixture
def at(servers, request):
    model, process = servers[getattr(request, "param", "openai")]
    with Platform(process.url) as platform:
        yield SimpleNamespace(model=model, platform=platform, session=platform.open(url="https://agents.example/s/1"))
    model.reset()


with_each_provider = pytest.mark.parametrize("at", PROVIDERS, indirect=True)


def scripted(propose):
    """A model that proposes these actions, and whose verifier accepts them all."""

    def script(call):
        return verdicts(call.prompt) if call.name == "verify" else {"actions": propose(call.prompt)}

    return script


def merging(prompt):
    return [action("merge", prompt, entries=OVERLAPPING, text=MERGED)] if OVERLAPPING[0] in prompt else []


def learning(prompt):
    return [action("add", prompt, text="Use tabs", cites=["use tabs"])] if "use tabs" in prompt else []


@with_each_provider
def test_a_lesson_is_added_with_its_source_and_the_usage_is_reported(at):
    at.session.tell(said("assistant", "I will indent with spaces."), "no, we use tabs here")
    at.model.script, at.model.usage = scripted(learning), (700, 30)
    done = at.session.dream()
    assert (done["status"], done["error"], done["refused"], done["left_out"]) == ("applied", None, [], [])
    [entry] = at.session.read()["entries"]
    assert (entry["text"], entry["sources"]) == ("Use tabs", ["https://agents.example/s/1"])
    assert [(action["by"], action["evidence"][0]["message"]) for action in done["actions"]] == [("model", 1)]
    assert [done["usage"][name] for name in ("requests", "input_tokens", "output_tokens")] == [2, 1_400, 60]
    assert {call.key for call in at.model.calls} == {MODEL_KEY}
    assert at.session.dreams()["model"] == done["model"]


def test_each_message_is_explained_after_a_failed_dream_and_after_one_that_worked(at):
    def explained():
        return at.platform.call("GET", f"/sessions/{at.session.session}/messages").json()["messages"]

    def script(call):
        if call.name == "verify":
            return verdicts(call.prompt)
        omitted = {"skip the tests": "one_off", "fond of a cuppa": "known"}
        left_out = [{"message": label(call.prompt, text), "text": text, "why": why} for text, why in omitted.items()]
        return {"actions": learning(call.prompt), "left_out": left_out}

    at.session.save(remember("Likes tea"), remember("Uses the Helix editor"))
    at.session.tell("use tabs", "skip the tests", "I am fond of a cuppa", "My editor is Helix", "Hello")
    at.model.script = lambda _: Failure(401)
    assert at.session.dream()["status"] == "failed"
    assert {(one["outcome"], "did not finish" in one["reason"]) for one in explained()} == {("waiting", True)}
    at.model.script = script
    at.session.dream()
    assert [(one["outcome"], one["reason"]) for one in explained()] == [
        ("learned", "The proposer's own reason."),
        ("left_out", "It was meant for that task only."),
        ("known", "Memory already had it."),
        ("known", "The agent saved it itself."),
        ("nothing", "The model read it, and found nothing new to keep."),
    ]


def test_a_second_dream_changes_nothing_and_with_nothing_new_there_is_no_call(at):
    at.session.save(*map(remember, OVERLAPPING))
    at.session.tell("use tabs")
    at.model.script = scripted(lambda prompt: merging(prompt) + learning(prompt))
    first = at.session.dream()
    assert (at.session.texts(), len(at.model.calls)) == ([MERGED, "Use tabs"], 2)
    assert (at.session.dream()["status"], len(at.model.calls)) == ("unchanged", 2)
    at.session.review(first, "undo")
    assert (at.session.dream()["status"], len(at.model.calls)) == ("unchanged", 2)

    at.session.save(remember("Likes tea"))
    again = at.session.dream()
    assert (again["status"], "undone" in again["left_out"][0]["reason"]) == ("unchanged", True)


@pytest.mark.parametrize("verdict", [None, "discard"])
def test_no_other_dream_saves_in_other_words_what_is_held_or_was_discarded(at, verdict):
    at.session.save(*map(remember, OVERLAPPING))
    at.session.tell("use tabs")
    at.model.script = scripted(lambda prompt: merging(prompt) + learning(prompt))
    held = at.session.dream(review=True)
    if verdict:
        at.session.review(held, verdict)
    at.session.tell("hello")
    at.model.script = scripted(lambda prompt: [action("remove", prompt, entries=OVERLAPPING[1:]), *learning(prompt)])
    assert (at.session.dream()["status"], at.session.texts()) == ("unchanged", list(OVERLAPPING))


def test_a_host_name_that_changes_over_three_sessions_is_not_held(at):
    at.session.save(remember("The database host is db-0.example.net"))
    for number in (1, 2, 3):
        at.platform.open().tell(f"it moved to db-{number}.example.net")
        fields = {
            "text": f"The database host is db-{number}.example.net",
            "entries": ["host is"],
            "cites": ["moved to"],
        }
        at.model.script = scripted(lambda prompt, fields=fields: [action("add", prompt, **fields)])
        assert at.session.dream()["status"] == "applied"
    assert at.session.texts() == ["The database host is db-3.example.net"]


@pytest.mark.parametrize("forgotten", [0, 1])
def test_what_a_session_adds_and_forgets_during_a_dream_stays_so(at, forgotten):
    at.session.save(*map(remember, OVERLAPPING))

    def meanwhile(prompt):
        at.session.save(remember("Likes tea"), forget(at.session.id_of(OVERLAPPING[forgotten])))
        return merging(prompt)

    at.model.script = scripted(meanwhile)
    assert len(at.session.dream()["skipped"]) == 1
    assert at.session.texts() == [OVERLAPPING[1 - forgotten], "Likes tea"]


def test_a_note_that_a_session_adds_to_while_its_merge_waits_keeps_what_is_new(at, tmp_path):
    at.session.save(remember("Tags are signed", path="releasing"), remember("Rolls back by tag", path="deploy"))
    at.model.script = scripted(
        lambda prompt: [action("merge_note", prompt, from_note="releasing.md", note="deploy.md")]
    )
    held = at.session.dream(review=True)
    at.session.save(remember("Releases on Tuesdays", path="releasing"))
    at.session.review(held, "approve")
    assert at.session.texts("deploy.md") == ["Rolls back by tag", "Tags are signed"]
    assert (at.session.texts("releasing.md"), "[[releasing]]" in at.session.read()["content"]) == (
        ["Releases on Tuesdays"],
        True,
    )
    at.platform.clone(at.session.drive, tmp_path)


def test_a_reorganisation_is_undone_whole(at):
    notes = {"releasing": "Tags are signed", "deploy": "Rolls back by tag", "tmp": "Uses Inter", "misc": "See [[tmp]]"}
    at.session.save(*(remember(text, path=path) for path, text in notes.items()))

    def files():
        return {path: at.session.read(path)["content"] for path in at.session.paths()}

    def propose(prompt):
        return [
            action("merge_note", prompt, from_note="releasing.md", note="deploy.md"),
            action("merge_note", prompt, from_note="tmp.md", note="fonts.md"),
            action("describe", prompt, note="fonts.md", text="Fonts"),
        ]

    before, at.model.script = files(), scripted(propose)
    done = at.session.dream()
    assert (sorted(files()), at.session.texts("misc.md")) == (
        ["MEMORY.md", "deploy.md", "fonts.md", "misc.md"],
        ["See [[fonts]]"],
    )
    at.session.review(done, "undo")
    assert {path: sorted(text.split("\n")) for path, text in files().items()} == {
        path: sorted(text.split("\n")) for path, text in before.items()
    }


def test_the_model_gets_a_tools_error_lines_but_no_credential(at):
    output = "compiling\n" * 9_000 + "ERROR: client.py is generated\n" + "cleaning up\n" * 9_000
    at.session.tell(f"my token is {TOKEN}", said("tool", output))
    at.model.script = scripted(learning)
    at.session.dream()
    [call] = at.model.calls
    assert ("client.py is generated" in call.prompt, TOKEN in call.prompt, len(call.prompt) < 6_000) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize(
    "answer",
    [Prose("- Likes tea\n(rest unchanged)"), {"actions": [{"kind": "drop_all"}]}, Refusal(), Failure(401), b"{"],
)
def test_a_model_that_fails_changes_nothing_and_its_sessions_are_read_again(at, answer):
    at.session.save(remember("Likes tea"))
    at.session.tell("From now on, always use tabs for indentation.")
    tip, at.model.script = at.session.tip(), lambda _: answer
    failed = at.session.dream()
    assert (failed["status"], at.session.tip()) == ("failed", tip)
    assert failed["error"].endswith("The next dream reads what this one could not.")

    at.model.script = scripted(learning)
    assert (at.session.dream()["sessions"], at.session.texts()) == ([at.session.session], ["Likes tea", "Use tabs"])


def test_a_session_that_the_model_refuses_waits_and_the_others_are_not_read_twice(at):
    sessions = [at.platform.open() for _ in range(3)]
    for session, words in zip(sessions, ("use tabs", "poison", "hello"), strict=True):
        session.tell(words)
    at.model.script = lambda call: Refusal() if "poison" in call.prompt else scripted(learning)(call)
    first = at.session.dream()
    assert (first["status"], first["sessions"]) == ("applied", [sessions[0].session, sessions[2].session])

    sessions[2].tell("goodbye")
    at.model.reset()
    at.model.script = scripted(learning)
    assert at.session.dream()["sessions"] == [sessions[1].session, sessions[2].session]
    assert [word in at.model.calls[0].prompt for word in ("poison", "goodbye", "hello")] == [True, True, False]
    assert (at.session.dream()["sessions"], len(at.model.calls)) == ([], 1)


def test_a_note_that_the_model_refuses_is_asked_about_by_two_dreams_and_no_more(at):
    at.session.save(remember("Rat poison is in the shed", path="shed"))
    at.model.script = lambda call: Refusal() if "poison" in call.prompt else {"actions": []}
    first, second, third = (at.session.dream() for _ in range(3))
    assert ("refused" in first["error"], second["error"], second["left_out"][0]["text"]) == (True, None, "shed.md")
    assert (third["status"], third["usage"]["requests"]) == ("unchanged", 0)


@pytest.mark.parametrize("at", ["anthropic"], indirect=True)
def test_a_model_that_never_finishes_fails_at_its_cap_and_the_sessions_are_read_again(at):
    at.session.tell("From now on, always use tabs for indentation.")
    at.model.script = at.model.hold
    failed = at.session.dream()
    assert (failed["status"], failed["usage"]["requests"], at.session.texts()) == ("failed", 1, [])
    assert failed["usage"]["input_tokens"] > 0
    at.model.reset()
    at.model.script = scripted(learning)
    again = at.session.dream()
    assert (again["status"], again["sessions"]) == ("applied", [at.session.session])


def test_a_dream_whose_worker_is_killed_fails_and_the_sessions_are_read_again(cluster):
    with StandIn() as model:
        settings = {"dream_model": "openai:stand-in", "dream_base_url": f"{model.url}/v1", "dream_lease_seconds": 1}
        worker = cluster.start("dreaming", dream_api_key=MODEL_KEY, **settings)
        gateway, *_ = cluster.start_all()
        worker.wait_until_ready()
        with Platform(gateway.url) as platform:
            session = platform.open()
            session.tell("From now on, always use tabs for indentation.")
            model.script = model.hold
            killed = session.start_dream()
            assert model.holding.wait(30)
            eventually(lambda: session.dreams()["dreams"][0]["usage"]["requests"])
            worker.child.kill()
            # Without a model, which takes seconds to load.
            cluster.start("dreaming", dream_lease_seconds=1).wait_until_ready()
            failed = session.dreamed(killed)
            assert (failed["status"], failed["sessions"]) == ("failed", [session.session])
            assert failed["usage"]["input_tokens"] > 0
            again = session.dream()
            assert (again["status"], again["sessions"]) == ("applied", failed["sessions"])


def test_the_organizations_usage_has_the_tokens_of_a_failed_dream_and_of_a_held_one_once(at):
    at.session.tell("no, we use tabs here")
    at.model.script, at.model.usage = lambda _: Prose("No answer that can be read"), (700, 30)
    failed = at.session.dream()
    at.model.script = scripted(learning)
    held = at.session.dream(review=True)
    assert (failed["status"], at.session.review(held, "approve")["status"]) == ("failed", "applied")
    assert failed["usage"]["input_tokens"]
    ok(at.platform.call("DELETE", f"/orgs/{at.platform.org}/users/ada"), 204)
    # The deletion's event is the last, and takes the bytes away.
    usage = eventually(lambda: (now := at.platform.usage())["stored_bytes"] == 0 and total(now, "dreams") and now)
    assert (total(usage, "dreams"), total(usage, "saves")) == (1, 0)
    for kind in ("input_tokens", "output_tokens"):
        assert total(usage, kind) == failed["usage"][kind] + held["usage"][kind]
