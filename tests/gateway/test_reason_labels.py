"""The pages' wording of the reasons that dreams give."""

import ast
import re
from pathlib import Path

import memrepo_dreaming
from memrepo_contracts.dreams import Cause
from memrepo_gateway.pages.reason_labels import REASONS, reason, reasons


def test_every_reason_of_the_dreaming_service_has_words_that_its_values_fill():
    calls = [
        node
        for path in Path(memrepo_dreaming.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Reason"
    ]
    given = [(call.args[1].value, call.keywords) for call in calls if isinstance(call.args[1], ast.Constant)]
    assert len(given) > 70
    for code, values in given:
        assert set(re.findall(r"%\((\w+)\)s", REASONS[code])) <= {value.arg for value in values}, code


def test_a_models_reason_an_old_report_and_a_newer_code_are_shown_as_written():
    for cause in (None, Cause(code="of_a_later_release"), Cause(code="as_written", values={"text": "<b> & 100%"})):
        assert reason(cause, "<b> & 100%") == "<bdi>&lt;b&gt; &amp; 100%</bdi>"
        assert reasons([cause] if cause else [], "<b> & 100%") == "<bdi>&lt;b&gt; &amp; 100%</bdi>"


def test_values_stay_text_and_a_verifiers_finding_follows_in_its_own_words():
    assert "<bdi>&lt;i&gt;.md</bdi>" in reason(Cause(code="unlinked", values={"path": "<i>.md"}), "")
    assert "1,200 of 2,000" in reason(Cause(code="removes_much", values={"count": 1200, "total": 2000}), "")
    found = reason(Cause(code="untrue", values={"finding": "Nobody said <so>."}), "")
    assert found == "What was said does not bear it out. <bdi>Nobody said &lt;so&gt;.</bdi>"


def test_a_refused_removal_says_that_the_entry_stays():
    found = reason(Cause(code="loses", values={"not_done": "removal"}), "")
    assert found == "It was not removed. It would lose something that still holds."
