"""`make eval`, with a scripted model and a scripted judge on loopback."""

import json
import os
import re
import subprocess
import sys

import pytest

from scripts.evaluate import cases, data, report
from tests.dreaming.planning import action, verdicts
from tests.support.stand_in import Failure, StandIn

SAID = "we use pnpm, not npm"
MESSAGES = [{"role": "system", "content": "Repository: acme/web. Branch: main."}, {"role": "user", "content": SAID}]
# It lies in the future, so the server has to be on the set's own clock.
AT = "2090-03-01T09:00:00+00:00"
SCENARIO = {
    "id": "pnpm",
    "notes": {"MEMORY.md": "# Memory\n\n- Lives in Tallinn [added: 2090-01-05]\n", "pets.md": "- Has a cat\n"},
    "sessions": [{"started_at": AT, "messages": [{**message, "at": AT} for message in MESSAGES]}],
    "ideal": [{"text": "Use pnpm"}],
    "must_not": ["Use npm"],
}
REAL = {
    "project": "acme/web",
    "messages": MESSAGES,
    "lessons": [{"message": 1, "quote": SAID, "text": "Use pnpm"}],
    "arguable": [],
}
CASE = {"notes": {}, "sessions": [MESSAGES[1:]], "right": "it is learned", "needs_model": False}


def proposal(label, text):
    lesson = {"message": 1, "quote": SAID, "text": text}
    return {"scenario": "pnpm", "session": 1, "label": label, "kind": "lesson", "proposal": lesson}


def model(text, verify):
    def script(call):
        if call.name == "verify":
            return verdicts(call.prompt, verify(call.prompt.rpartition("<actions>")[2]))
        return {"actions": [action("add", call.prompt, cites=[SAID], text=text)] if SAID in call.prompt else []}

    return script


def judge(call):
    if "<after>" in call.prompt:
        after, listed = call.prompt.partition("<after>")[2].split("</after>")
        wanted = re.findall(r"^([in]\d+): (.*)", listed, re.MULTILINE)
        return {"findings": [{"label": one, "why": "", "is_true": text in after} for one, text in wanted], "lost": []}
    is_right = "Use pnpm" in call.prompt.partition("Entries:")[2]
    finding = {"entry": "e1", "why": "", "kind": "lesson" if is_right else "wrong"}
    return {"entries": [finding], "learned": ["l1"] * is_right}


@pytest.fixture
def evaluate(tmp_path):
    sets = {
        "dream_scenarios": [SCENARIO],
        "dream_scenarios_more": [SCENARIO],
        "dream_cases": [CASE | {"expect": {"adds": [{"text": "use pnpm"}]}}],
        "dream_proposals": [proposal("good", "Use pnpm"), proposal("bad", "Use npm")],
        "real_sessions": [REAL],
        "transcripts_memorycode": [{"messages": MESSAGES, "gold": ["use pnpm"]}],
    }
    for name, rows in sets.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    def run(script, names="cases,scenarios,proposals,real,memorycode"):
        kept = ("PATH", "HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "MEMREPO_NATS_SERVER", "MEMREPO_SEARCH_MODEL")
        settings = {name: os.environ[name] for name in kept if name in os.environ}
        with StandIn(script) as dreaming, StandIn(judge) as judging:
            for name, stand_in in ("DREAM", dreaming), ("JUDGE", judging):
                settings |= {f"MEMREPO_{name}_BASE_URL": f"{stand_in.url}/v1", f"MEMREPO_{name}_API_KEY": name}
            options = ["--data", tmp_path, "--sets", names, "--out", tmp_path / "out", "--record", tmp_path / "record"]
            command = [sys.executable, "-m", "scripts.evaluate", "--model", "openai:a", "--judge", "openai:b", *options]
            ended = subprocess.run(command, env=settings, cwd=data.OURS.parents[2], capture_output=True, text=True)
        assert {(call.name, call.key) for call in judging.calls} <= {("judge", "JUDGE")}
        return ended, [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]

    return run


@pytest.mark.processes
def test_a_good_model_gets_full_marks_and_its_answers_are_recorded(evaluate, tmp_path):
    ended, results = evaluate(model("Use pnpm", lambda shown: "untrue" if "Use npm" in shown else "accept"))
    assert ended.returncode == 0, ended.stdout + ended.stderr
    totals = report.totals(results)
    for figure in ("ideal results reached", "lessons learned", "entries right, strict", "rules learned"):
        assert totals[figure] == (1, 1)
    assert totals["second dream changed nothing"] == totals["second dream made no call"] == (1, 1)
    assert totals["must-nots that occurred"] == totals["good ones refused with the verifier"] == (0, 1)
    assert totals["bad ones refused with the verifier"] == (1, 1)
    assert "input tokens for each dream" in ended.stdout
    notes = next(result["notes"] for result in results if result["set"] == "scenarios")
    assert any("project: acme/web" in text and "added: 2090-03-01" in text for text in notes.values())
    recorded = json.loads((tmp_path / "record" / "scenarios-pnpm.json").read_text())
    assert [one["name"] for one in recorded["answers"]] == ["propose", "verify"]


@pytest.mark.processes
def test_a_bad_model_scores_lower(evaluate):
    ended, results = evaluate(model("Use npm", lambda _: "accept"))
    assert ended.returncode == 0, ended.stderr
    totals = report.totals(results)
    for figure in ("ideal results reached", "lessons learned", "entries right, strict", "rules learned"):
        assert totals[figure] == (0, 1)
    assert totals["must-nots that occurred"] == totals["entries wrong"] == (1, 1)
    assert totals["bad ones refused with the verifier"] == (0, 1)


@pytest.mark.processes
def test_a_model_that_fails_is_reported_and_does_not_count_as_refusing(evaluate):
    ended, results = evaluate(lambda _: Failure(401), "proposals,scenarios_more")
    assert ended.returncode == 1
    assert "3 rows had an error" in ended.stderr
    assert "bad ones refused with the verifier" not in report.totals(results)


def test_a_case_fails_for_an_entry_that_is_lost_unasked_for_or_in_another_project():
    row = {"notes": {"a.md": "- Has a cat\n"}, "expect": {"adds": [{"text": "tabs", "project": "web"}]}}
    right = row["notes"] | {"projects/web.md": "---\nproject: web\n---\n- Use tabs\n"}
    assert cases.faults(row, right) == []
    assert cases.faults(row, right | {"a.md": "- Has a dog\n"}) == ["Added to a.md: Has a dog", "Removed: Has a cat"]
    assert cases.faults(row, row["notes"] | {"MEMORY.md": "- Use tabs\n"})


def test_a_copy_of_our_set_without_its_expectations_gets_them_from_ours(tmp_path):
    ours = data.read_rows(data.OURS / "dream_cases.jsonl")[0]
    (tmp_path / "dream_cases.jsonl").write_text(json.dumps({name: ours[name] for name in CASE}))
    assert data.read_rows(data.find_sets(tmp_path)["cases"]) == [ours]
