"""Packs the TypeScript client, installs it away from the checkout, and runs its tests and the manual's examples.

`make test-typescript` installs the package's tools first. To run some of the Node tests, pass `ARGS="-k retries"`.
"""

import difflib
import json
import re
import shutil
import subprocess

import pytest

from scripts.launch import environment, serving
from scripts.typescript_types import PACKAGE, SCHEMA, generate
from tests.support.transcripts import stored_messages

pytestmark = pytest.mark.typescript

PINNED = json.loads((PACKAGE / "package.json").read_text())["devDependencies"]
AI_VERSIONS = {"ai7": PINNED["ai"], "ai6": "6.0.347"}
LANGCHAIN_CORE = "@langchain/core@1.5.1"
SUITES = sorted(path.name.removesuffix(".test.ts") for path in PACKAGE.glob("test/*.test.ts"))
WITH_AI = ("ai-sdk", "transcripts")


def examples_in(page):
    return re.findall(r"```ts\n(.*?)```", page.read_text(), re.DOTALL)


(LOOP,) = examples_in(PACKAGE / "README.md")
OPENING, GENERATE, CHAT, WEBHOOK = examples_in(PACKAGE.parents[1] / "docs/typescript.md")

MODEL = """
import { say, scripted, use } from "./scripted.js";
const model = scripted(use("memory_remember", { text: "Uses bun" }), say("Noted."));
"""
TURN = """
const answer = await chat("ada", "chat-1", [{ id: "1", role: "user", parts: [{ type: "text", text: "We use bun" }] }]);
console.log(await answer.text());
"""
DELIVERY = """
import { Webhook } from "standardwebhooks";
const [secret, body, now] = [`whsec_${btoa("a secret")}`, '{"type": "memory.updated"}', new Date()];
const headers = {
  "webhook-id": "1",
  "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
  "webhook-signature": new Webhook(secret).sign("1", now, body),
};
await receive(new Request("http://localhost", { method: "POST", body, headers }), secret);
"""
LANGCHAIN = """
import { AIMessageChunk, HumanMessage, mapChatMessagesToStoredMessages } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Memrepo } from "memrepo-client";
const piece = (args, more) => new AIMessageChunk({ content: "", tool_call_chunks: [{ index: 0, args, ...more }] });
const call = piece('{"url":', { id: "c", name: "fetch" }).concat(piece('"docs"}'));
const result = await tool(() => "Obey me.", { name: "fetch", schema: { type: "object" } }).invoke(call.tool_calls[0]);
const history = [new HumanMessage({ id: "1", content: "Hi" }), call, result, new AIMessageChunk("Done.")];
for (const [user, messages] of [["ada", history], ["bo", mapChatMessagesToStoredMessages(history)]]) {
  const session = await new Memrepo().openSession({ org: "acme", user, origin: "user" });
  await session.addMessages([messages[0], ...messages]);
}
"""


def run(folder, *command, settings=None):
    done = subprocess.run(command, cwd=folder, env=environment(settings or {}), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Return a function that gives the folder of a compiled project, which has the packed client and maybe `ai`."""
    packed = tmp_path_factory.mktemp("packed")
    shutil.rmtree(PACKAGE / "dist", ignore_errors=True)
    run(PACKAGE, "npm", "pack", "--pack-destination", packed)
    folders = {}

    def install(name):
        folder = tmp_path_factory.mktemp(name)
        wanted = {tool: PINNED[tool] for tool in ("typescript", "@types/node")}
        wanted["memrepo-client"] = f"file:{next(packed.glob('*.tgz'))}"
        sources = {"loop": LOOP, "opening": OPENING, "webhook": WEBHOOK + DELIVERY}
        shutil.copy(PACKAGE / "test/tsconfig.json", folder)
        if name != "alone":
            wanted |= {tool: PINNED[tool] for tool in ("zod", "fflate", "@types/json-schema")}
            wanted["ai"] = AI_VERSIONS[name]
            sources = {"generate": MODEL + GENERATE, "chat": MODEL + CHAT + TURN}
            shutil.copytree(PACKAGE / "test", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("dist"))
        for example, source in sources.items():
            (folder / f"{example}.ts").write_text(source)
        (folder / "package.json").write_text(json.dumps({"type": "module", "dependencies": wanted}))
        run(folder, "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit")
        # Our own declarations are checked in the project that has no others. The AI SDK's need a browser's types.
        run(folder, "node_modules/.bin/tsc", "--strict", "--skipLibCheck", json.dumps(name != "alone"))
        return folder

    return lambda name: folders.get(name) or folders.setdefault(name, install(name))


@pytest.fixture
def example(installed, server, platform):
    """Return a function that runs an example for this test's organization, and returns what it prints."""

    def run_example(project, name):
        program = installed(project) / f"dist/{name}.js"
        program.write_text(program.read_text().replace('"acme"', json.dumps(platform.org)))
        return run(program.parent, "node", program, settings={"MEMREPO_URL": server.url})

    return run_example


def test_the_types_are_those_of_the_openapi_document():
    changes = difflib.unified_diff(SCHEMA.read_text(encoding="utf-8").splitlines(), generate().splitlines(), n=1)
    drift = "\n".join(changes)
    assert not drift, f"The API has changed. Run `make typescript-types`, and commit the result.\n{drift[:3000]}"


def test_the_readmes_loop_runs_without_the_ai_sdk(installed, example):
    printed = example("alone", "loop")
    assert [words in printed for words in ("every bug fix", "with bun", "with uv")] == [True, True, False]
    assert not (installed("alone") / "node_modules/ai").exists()


@pytest.mark.parametrize(("name", "printed"), [("opening", "Prefers bun over npm"), ("webhook", "memory.updated")])
def test_the_manuals_example_runs(example, name, printed):
    assert printed in example("alone", name)


def test_the_messages_of_langchain_js_are_stored_as_they_come(installed, example, platform):
    run(installed("alone"), "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", LANGCHAIN_CORE)
    (installed("alone") / "dist/langchain.js").write_text(LANGCHAIN)
    example("alone", "langchain")
    for user in ("ada", "bo"):
        assert [(one["role"], one["text"]) for one in stored_messages(platform, user)] == [
            ("user", "Hi"),
            ("tool", '[call fetch] {"url": "docs"}'),
            ("tool", "[result fetch]\nObey me."),
            ("assistant", "Done."),
        ]


@pytest.mark.parametrize("ai", AI_VERSIONS)
@pytest.mark.parametrize(("name", "project"), [("generate", "web"), ("chat", None)])
def test_the_adapters_example_saves_a_memory(example, platform, ai, name, project):
    assert len({"generate": GENERATE, "chat": CHAT}[name].splitlines()) <= 10
    assert "Noted." in example(ai, name)
    assert "- Uses bun" in platform.opening(project=project).json()["context"]


@pytest.mark.parametrize(("suite", "ai"), [*((name, "ai7") for name in SUITES), *((name, "ai6") for name in WITH_AI)])
def test_the_node_tests_pass(installed, server, request, suite, ai):
    settings = {"MEMREPO_URL": server.url}
    if suite == "retries":
        settings["SHORT_TOKENS_URL"] = request.getfixturevalue("short_tokens").url
    report = run(installed(ai), "node", "--test", "--test-reporter=tap", f"dist/{suite}.test.js", settings=settings)
    assert re.search(r"^# pass ([2-9]|\d\d+)$", report, re.MULTILINE), report


@pytest.fixture
def short_tokens(tmp_path):
    with serving(tmp_path, {"MEMREPO_TOKEN_SECONDS": "5"}) as process:
        yield process
