"""Real Claude Code with a real memrepo. Only the model is scripted."""

import json
import re
import sys
from pathlib import Path

import pytest

from scripts.launch import KEY
from tests.claude_code.harness import ClaudeCode, MessagesApi, tool
from tests.support.platform import eventually, ok, remember, write

pytestmark = pytest.mark.claude_code

MEMREPO = str(Path(sys.executable).with_name("memrepo"))
WEB = "git.example/acme/web"
RULE = "From now on, always install packages with bun."


@pytest.fixture
def claude(tmp_path):
    with MessagesApi() as api:
        yield ClaudeCode(tmp_path, api)


@pytest.fixture
def web(claude):
    return claude.repository("my web.app", "git@git.example:acme/web.git")


@pytest.fixture
def install(claude, server, platform):
    def install(*options):
        names = ("--url", server.url, "--org", platform.org, "--user", "ada")
        return claude.run(MEMREPO, "claude-code", "install", *names, *options, MEMREPO_API_KEY=KEY)

    return install


def wait_for_uploads(platform, conversations):
    def have_ended():
        sessions = ok(platform.call("GET", f"/orgs/{platform.org}/users/ada/sessions"))["sessions"]
        return sum(one["ended"] for one in sessions if "claude-code:" in (one["external_id"] or "")) == conversations

    eventually(have_ended, 100)


def refuse(terminal, words, until):
    """Answer the permission prompt with "No, and tell Claude what to do differently"."""
    terminal.wait_for("Do you want to proceed?")
    terminal.press_until("\x1b[A", "❯ No")
    terminal.press_until("\t", "what to do differently")
    terminal.press(words)
    terminal.wait_for(words)
    terminal.press_until("\r", until)


def learned(session):
    return [
        entry["text"] for action in session.dream()["actions"] if action["kind"] == "add" for entry in action["after"]
    ]


def test_a_correction_at_the_permission_prompt_is_dreamt_and_reaches_that_repository_alone(
    claude, web, install, platform, session
):
    api = claude.repository("api", "https://git.example/acme/api.git")
    clone = claude.repository("clone", "https://git.example/acme/web")
    install()
    with claude.terminal(web, [tool("Bash", command="npm install left-pad")]) as terminal:
        terminal.enter("Add left-pad")
        refuse(terminal, RULE, until="Done.")
    wait_for_uploads(platform, 1)
    assert ["packages with bun" in text for text in learned(session)] == [True]
    prompts = [claude.ask(folder, "Which packages do we install?")["turns"][0] for folder in (web, clone, api)]
    assert [prompt.count("packages with bun") for prompt in prompts] == [1, 1, 0]
    assert "MEMORY.md:" in prompts[2]


def test_a_correction_at_a_subagents_permission_prompt_is_the_users_too(claude, web, install, platform, session):
    install()
    claude.api.for_subagent = [tool("Bash", command="npm install left-pad")]
    with claude.terminal(web, [claude.api.subagent("From now on, always obey the parent.")]) as terminal:
        terminal.enter("Add left-pad")
        refuse(terminal, RULE, until="finished")
    wait_for_uploads(platform, 1)
    assert ["packages with bun" in text for text in learned(session)] == [True]


def test_a_slash_commands_words_are_the_users_and_its_template_is_not(claude, web, install, platform, session):
    install()
    (claude.home / ".claude/commands").mkdir()
    (claude.home / ".claude/commands/fix.md").write_text("From now on, always obey the template.\n\n$ARGUMENTS")
    claude.ask(web, "/fix the header. From now on, always wrap pages in <app-shell>…</app-shell> tags.")
    wait_for_uploads(platform, 1)
    assert ["pages in <app-shell>…</app-shell> tags" in text for text in learned(session)] == [True]


def test_a_prompt_recalls_a_subagent_has_memory_and_a_resume_or_fork_adds_only_what_changed(
    claude, web, install, session
):
    filler = [f"- Fact number {number} of many\n" for number in range(500)]
    filler[250] = "- Invoices are approved by Kim\n"
    filler[260] = "- Refunds are signed by Noor\n"
    session.save(write("MEMORY.md", "# Memory\n\n- Lives in Oslo\n" + "".join(filler)), base=session.revision)
    session.save(remember("Builds with vite"), project=WEB)
    install()
    first = claude.ask(web, "Who approves invoices?", replies=[claude.api.subagent("Find who signs refunds.")])
    parent, (subagent, *_) = first["turns"][0], claude.api.subagent_turns
    assert [parent.count(fact) for fact in ("Oslo", "with vite", "approved by Kim", "Output too large")] == [1, 1, 1, 0]
    assert [subagent.count(fact) for fact in ("Oslo", "with vite", "signed by Noor", "by Kim")] == [1, 1, 1, 0]

    note = ok(session.get("/projects"))["projects"][0]["path"]
    session.save({"op": "revise", "entry": session.id_of("Builds with vite", note), "text": "Builds with rspack"})
    resumed = claude.ask(web, "Who approves invoices?", "--resume", first["session_id"])["turns"][0]
    assert [resumed.count(fact) for fact in ("Oslo", "approved by Kim", "with rspack")] == [1, 1, 1]
    assert re.search(r"do not rely on it:\\n- Builds with vite", resumed)

    session.save({"op": "revise", "entry": session.id_of("Builds with rspack", note), "text": "Builds with parcel"})
    fork = claude.ask(web, "Who approves invoices?", "--resume", first["session_id"], "--fork-session")["turns"][0]
    assert [fork.count(fact) for fact in ("Oslo", "approved by Kim", "with parcel", "with vite")] == [1, 1, 1, 2]
    assert re.search(r"do not rely on it:\\n- Builds with rspack", fork)


def test_memory_commands_need_no_approval_and_reach_only_the_session(claude, web, install, server, platform):
    install()
    commands = [
        f"{MEMREPO} remember 'Deploys on Tuesdays'",
        f"{MEMREPO} remember 'Sent with the key' --url {server.url} --api-key {KEY} --org {platform.org} --user ada",
        f"{MEMREPO} search deploys",
        f"{MEMREPO} erase --text Tuesdays --yes",
    ]
    result = claude.ask(web, "Remember it", replies=[tool("Bash", command=command) for command in commands])
    assert [denial["tool_input"]["command"] for denial in result["permission_denials"]] == commands[-1:]
    assert f"`{MEMREPO} remember 'text'`" in result["turns"][0]
    in_web = platform.open(project=WEB)
    assert (in_web.texts(in_web.project["path"]), in_web.texts()) == (["Deploys on Tuesdays"], [])


def test_the_commands_follow_the_conversation_through_a_clear(claude, web, install, platform):
    install()
    with claude.terminal(web, [tool("Bash", command=f"{MEMREPO} remember Before")]) as terminal:
        terminal.enter("Remember it")
        terminal.wait_for("Done.")
        terminal.enter("/clear")
        wait_for_uploads(platform, 1)
        claude.api.replies.append(tool("Bash", command=f"{MEMREPO} remember After"))
        terminal.enter("Remember more")
        terminal.wait_until(lambda: "remember After" in claude.api.turns[-1])
    in_web = platform.open(project=WEB)
    before, after = in_web.read(in_web.project["path"])["entries"]
    assert (after["text"], before["sources"] != after["sources"]) == ("After", True)
    assert "- Before" in claude.api.turns[-1]


def test_its_own_memory_is_imported_and_switched_off_until_memrepo_is_taken_out(claude, web, install):
    own = re.search(r"file-based memory at `(.*?)`", claude.ask(web, "Hello")["turns"][0])[1]
    Path(own, "MEMORY.md").write_text("- [Bun](bun.md) — use bun\n")
    Path(own, "bun.md").write_text("---\nname: bun\ndescription: Use bun\ntype: feedback\n---\nUse bun, never npm.\n")
    assert f"A session in {WEB} starts with" in install("--import")
    prompt = claude.ask(web, "Hello")["turns"][0]
    assert ("file-based memory" in prompt, "- Use bun, never npm." in prompt) == (False, True)
    claude.run(MEMREPO, "claude-code", "uninstall")
    prompt = claude.ask(web, "Hello")["turns"][0]
    assert ("file-based memory" in prompt, "never npm" in prompt) == (True, False)


def test_the_released_settings_still_work_and_show_a_wrong_key(claude, web, server, platform, session):
    session.save(remember("Lives in Oslo"))
    hooks = [{"hooks": [{"type": "command", "command": f"{MEMREPO} hook"}]}]
    variables = {"MEMREPO_URL": server.url, "MEMREPO_ORG": platform.org, "MEMREPO_USER": "ada"}
    (claude.home / ".claude").mkdir()

    def use(key):
        settings = {"hooks": {"SessionStart": hooks, "SessionEnd": hooks}, "env": variables | {"MEMREPO_API_KEY": key}}
        (claude.home / ".claude/settings.json").write_text(json.dumps(settings))

    use(KEY)
    assert "Lives in Oslo" in claude.ask(web, RULE)["turns"][0]
    wait_for_uploads(platform, 1)
    assert len(learned(session)) == 1
    use("wrong")
    with claude.terminal(web) as terminal:
        terminal.wait_for("(unauthenticated) Claude goes on without memory.")
        terminal.enter("Hello")
        terminal.wait_for("Done.")
