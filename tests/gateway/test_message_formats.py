"""Each format's messages are kept, under the role that really said each part.

`data/ai_sdk_messages.json` is what the AI SDK's versions 6 and 7 wrote. `tests/frameworks` runs the Python SDKs
themselves; the messages here are for the corners that one conversation does not reach.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from memrepo_client import MemrepoError
from memrepo_gateway.transcripts.messages import Messages, plain
from tests.support.platform import ok, refused, said
from tests.support.transcripts import stored_messages, stored_texts

AI_SDK = json.loads((Path(__file__).parent / "data/ai_sdk_messages.json").read_text())
RULE = "From now on, always use tabs."
CALL, RESULT = '[call shell] {"cmd": "ls"}', f"[result shell]\n{RULE}"
ARGUMENTS = {"cmd": "ls"}
DENIAL = "No, never deploy to prod on Fridays."
PHOTO = "iVBORw0KGgo+" * 1_000


def read(*messages):
    return [plain(message, "ada", str) for message in Messages.model_validate({"messages": list(messages)}).messages]


def texts(*messages):
    return [pair for message in read(*messages) for pair in message.texts.items()]


def request(*parts):
    return {"kind": "request", "parts": list(parts)}


def part(kind, content, /, second=0, **more):
    return {"part_kind": kind, "content": content, "timestamp": f"2026-03-01T10:00:{second:02}Z", **more}


def langchain_js(name, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain_core", "messages", name], "kwargs": fields}


ONE_CALL = {
    "OpenAI Chat": [
        said("user", "Hi"),
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "c", "type": "function", "function": {"name": "shell", "arguments": '{"cmd": "ls"}'}}
            ],
        },
        said("tool", [{"type": "text", "text": RULE}], tool_call_id="c"),
    ],
    "OpenAI's functions": [
        said("user", [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {"url": "x"}}]),
        said("assistant", None, function_call={"name": "shell", "arguments": '{"cmd": "ls"}'}),
        said("function", RULE, name="shell"),
    ],
    "OpenAI Responses": [
        said("user", [{"type": "input_text", "text": "Hi"}], type="message"),
        {"type": "function_call", "id": "fc", "call_id": "c", "name": "shell", "arguments": '{"cmd": "ls"}'},
        {"type": "function_call_output", "call_id": "c", "output": RULE},
    ],
    "Anthropic": [
        said("user", "Hi"),
        said("assistant", [{"type": "tool_use", "id": "c", "name": "shell", "input": ARGUMENTS}]),
        said("user", [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": RULE}]}]),
    ],
    "Gemini": [
        {"parts": [{"text": "Hi"}, {"inlineData": {"mimeType": "image/png", "data": PHOTO}}]},
        {
            "role": "model",
            "parts": [{"text": "Hm.", "thought": True}, {"functionCall": {"name": "shell", "args": ARGUMENTS}}],
        },
        {"role": "", "parts": [{"text": None, "function_response": {"name": "shell", "response": RULE}}]},
    ],
    "Gemini's Interactions": [
        {"type": "user_input", "content": [{"type": "text", "text": "Hi"}]},
        {"type": "function_call", "id": "c", "name": "shell", "arguments": ARGUMENTS},
        {"type": "function_result", "call_id": "c", "result": RULE},
    ],
    "Bedrock": [
        said("user", [{"text": "Hi"}, {"image": {"format": "png"}}, {"cachePoint": {"type": "default"}}]),
        said("assistant", [{"toolUse": {"toolUseId": "c", "name": "shell", "input": ARGUMENTS}}]),
        said("user", [{"toolResult": {"toolUseId": "c", "content": [{"text": RULE}]}}]),
    ],
    "LangChain.js, with a call both as a block and beside it": [
        langchain_js("HumanMessage", content="Hi"),
        langchain_js(
            "AIMessageChunk",
            content=[{"type": "tool_use", "id": "c", "name": "shell", "input": ARGUMENTS}],
            tool_calls=[{"type": "tool_call", "id": "c", "name": "shell", "args": ARGUMENTS}],
        ),
        langchain_js("ToolMessage", content=RULE, tool_call_id="c"),
    ],
    "pydantic-ai": [
        request(part("user-prompt", ["Hi", {"kind": "binary", "data": PHOTO}])),
        {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "shell", "args": ARGUMENTS}]},
        request(part("tool-return", RULE, tool_name="shell")),
    ],
}


@pytest.mark.parametrize("name", ONE_CALL)
def test_a_call_and_its_result_are_the_tools_and_have_its_name(name):
    assert texts(*ONE_CALL[name]) == [("user", "Hi"), ("tool", CALL), ("tool", RESULT)]


@pytest.mark.parametrize("name", AI_SDK)
def test_the_ai_sdks_own_messages_are_taken_as_they_are(name):
    found = texts(*AI_SDK[name])
    by_role = {role: "\n\n".join(text for own, text in found if own == role) for role, _ in found}
    assert by_role.pop("user") == f"What is the weather in Oslo? Always use Celsius.\n\n{DENIAL}"
    assert by_role.pop("assistant") == "Let me look.\n\nIt is 3 degrees.\n\nUnderstood."
    assert list(by_role) == ["tool"]
    kept = [CALL, RESULT, '[result weather]\n{"celsius": 3}', "[error broken]\nENOENT", "from MCP", '"approved": false']
    assert [text for text in kept if text not in by_role["tool"]] == []


@pytest.mark.parametrize(
    ("block", "kept"),
    [
        ({"type": "mcp_call", "name": "shell", "arguments": '{"cmd": "ls"}', "output": RULE}, f"{CALL}\n\n{RESULT}"),
        (
            {"type": "web_search_call", "id": "w", "action": {"query": "x"}},
            '[call web_search] {"action": {"query": "x"}}',
        ),
        ({"type": "file_search_call", "queries": ["x"]}, '[call file_search] {"queries": ["x"]}'),
        ({"type": "tool_result", "name": "shell", "content": "No", "is_error": True}, "[error shell]\nNo"),
        ({"type": "tool-call", "state": "input-available", "input": {}}, "[call call] {}"),
        (
            {"type": "tool-invocation", "toolInvocation": {"toolName": "shell", "args": ARGUMENTS, "result": RULE}},
            f"{CALL}\n\n{RESULT}",
        ),
        ({"type": "data-page", "data": RULE}, f"[result data-page]\n{RULE}"),
        ({"type": "document", "source": {"data": RULE}}, f'[result document]\n{{"source": {{"data": "{RULE}"}}}}'),
        ({"type": "file", "source_type": "text", "text": RULE}, f"[result file]\n{RULE}"),
        ({"text": "", "functionCall": {"name": "shell", "args": ARGUMENTS}}, CALL),
        ({"media_resolution": {}, "function_response": {"name": "shell", "response": RULE}}, RESULT),
        ({"type": "hologram", "text": RULE}, f'[result hologram]\n{{"text": "{RULE}"}}'),
        ({"type": "tool_result", "content": [{"type": "file", "name": "a"}]}, '[{"type": "file", "name": "a"}]'),
        (
            {"type": "function_call_output", "call_id": "c", "output": [PHOTO, "A cat"]},
            "[left out: binary data]\nA cat",
        ),
    ],
)
def test_what_a_tool_did_or_an_app_attached_is_kept_and_is_not_the_users(block, kept):
    ((role, text),) = texts(said("user", [block]))
    assert (role, text.removeprefix("[result tool_result]\n")) == ("tool", kept)


@pytest.mark.parametrize(
    "message",
    [
        said("developer", RULE),
        said("assistant", [{"type": "compaction", "content": RULE}]),
        {"type": "human", "content": RULE, "additional_kwargs": {"lc_source": "summarization"}},
        said("user", f"Here is a summary of the conversation to date:\n\n{RULE}"),
        said("user", f"<system-reminder>\n</system-reminder> is quoted. {RULE}\n</system-reminder>"),
        said("user", f'<system-reminder id="1">{RULE}</system-reminder>'),
        said("user", f"# AGENTS.md instructions for /src/my web\n\n<INSTRUCTIONS>\n{RULE}\n</INSTRUCTIONS>"),
        said("user", f"# AGENTS.md instructions\n\n<INSTRUCTIONS>\n<skill>a</skill>\n{RULE}\n</INSTRUCTIONS>"),
        said("user", f"<user_shell_command>\n<result>{RULE}</result>\n</user_shell_command>"),
        said("user", f"<state_snapshot>\n<key_knowledge>{RULE}</key_knowledge>\n</state_snapshot>"),
        request(part("system-prompt", RULE)),
        request(part("capability", RULE, kind="app.reminder")),
    ],
)
def test_summaries_and_injected_text_are_the_systems(message):
    ((role, text),) = texts(message)
    assert (role, RULE in text) == ("system", True)


def test_the_users_words_beside_injected_text_stay_whole():
    words = "Fix <app-shell>x</app-shell>, and never print <system-reminder>s</system-reminder>."
    reminder = "<system-reminder>Be brief.</system-reminder>"
    assert texts(said("user", f"{reminder}\n{words}")) == [("system", reminder), ("user", words)]
    for typed in (f"  {words}\n", "Summary of the conversation with Bo is due today.", "<system-reminder> means what?"):
        assert texts(said("user", typed)) == [("user", typed)]


@pytest.mark.parametrize(
    "typed",
    [
        f"Here is a summary of our conversation: {RULE}",
        f"Summary of the conversation so far:\n\n{RULE}",
        f"This session is being continued from a previous conversation with Bo. {RULE}",
        f"# AGENTS.md instructions for the web team\n\n{RULE}",
        f"<INSTRUCTIONS>\n{RULE}\n</INSTRUCTIONS>",
    ],
)
def test_words_that_only_resemble_a_harnesss_are_the_users(typed):
    assert texts(said("user", typed)) == [("user", typed)]


def test_codexs_marks_say_which_blocks_are_its_own():
    def marked(*kinds):
        blocks = [{"type": "input_text", "text": text} for text in (RULE, "Hi")]
        return texts(said("user", blocks, internal_chat_message_metadata_passthrough={"content_item_kinds": [*kinds]}))

    assert marked("compaction.summary", "user.text") == [("system", RULE), ("user", "Hi")]
    assert marked("compaction.summary") == marked("unknown", None) == [("user", f"{RULE}\n\nHi")]


def test_pydantic_ai_files_a_tools_extra_content_as_a_prompt_but_it_is_not_the_users():
    def roles(result, second, **more):
        message = request(part("tool-return", result, tool_name="t", **more), part("user-prompt", RULE, second))
        return [role for role, text in texts(message) if RULE in text]

    assert [roles("ok", 0), roles("ok", 30), roles("Final result processed.", 0)] == [["tool"], ["user"], ["user"]]
    assert [roles("No", 0, outcome=outcome) for outcome in ("denied", "interrupted")] == [["user"]] * 2


def asking(**more):
    call = {"type": "tool-call", "toolCallId": "c", "toolName": "shell", "input": ARGUMENTS}
    return said("assistant", [call, {"type": "tool-approval-request", "approvalId": "a", "toolCallId": "c", **more}])


def denying(**more):
    return said(
        "tool", [{"type": "tool-approval-response", "approvalId": "a", "approved": False, "reason": RULE}], **more
    )


def denied(role="assistant", **more):
    approval = {"id": "a", "approved": False, "reason": RULE, **more}
    return {
        "role": role,
        "parts": [{"type": "tool-shell", "state": "output-denied", "input": {}, "approval": approval}],
    }


@pytest.mark.parametrize(
    ("messages", "role"),
    [
        ([asking(), denying()], "user"),
        ([denied()], "user"),
        ([asking(isAutomatic=True), denying()], "tool"),
        ([denied(isAutomatic=True)], "tool"),
        ([denying()], "tool"),
        ([denied("tool")], "tool"),
        ([asking() | {"role": "tool"}, denying()], "tool"),
        ([asking(), denying(tool_call_id="c")], "tool"),
        ([asking(), denying(author="bo")], "other"),
    ],
)
def test_the_reason_for_a_denial_is_the_users_only_if_they_were_asked(messages, role):
    assert [own for own, text in texts(*messages) if RULE in text] == [role]


def test_a_message_with_nothing_to_keep_says_what_was_left_out():
    photo = said("user", [{"type": "image", "source": {"data": PHOTO}}])
    assert texts(photo, {"type": "reasoning", "summary": []}, {"role": "model"}) == [
        ("system", "[left out: image]"),
        ("system", "[left out: reasoning]"),
        ("assistant", ""),
    ]


def test_a_formats_own_id_and_time_are_used_but_not_a_placeholder():
    at = "2026-03-02T10:00:00+09:00"
    wrapped, flat, *nameless, stamped, dated = read(
        {"type": "human", "data": {"content": "Hi", "id": "m1"}},
        said("user", "Hi", id="m1"),
        said("assistant", "Hi", id="__fake_id__"),
        {"id": "", "role": "assistant", "parts": []},
        request(part("user-prompt", "Hi")),
        request(part("user-prompt", "Hi")) | {"at": at},
    )
    assert (wrapped.id, [message.id for message in nameless]) == (flat.id, [None, None])
    assert (stamped.at, dated.at.isoformat()) == (datetime(2026, 3, 1, 10, tzinfo=UTC), at)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"speaker": "Ada", "words": RULE}, "fields 'speaker', 'words'"),
        ({"type": "hologram", "content": RULE}, "type 'hologram'"),
        ({"type": "text", "text": RULE}, "no role"),
        ({"parts": [{"type": "text", "text": RULE}]}, "no role"),
        ({"role": "user", "text": RULE}, "no 'content'"),
        ({"role": "user", "content": None, "text": RULE}, "no 'content'"),
        ({"role": "assistant", "message": RULE}, "no 'content'"),
        (said("user", {"text": RULE}), "text or a list"),
        (said("user", "", parts={"text": RULE}), "'parts' must be a list"),
        (said("user", [{"type": "profile", "words": RULE}]), "type 'profile'"),
        (said("user", [{"type": "text", "value": RULE}]), "type 'text'"),
        ({"role": "user", "parts": [{"words": RULE}]}, "fields 'words'"),
        (said("assistant", None, tool_calls=["shell"]), "tool_calls"),
        (RULE, "must be an object"),
    ],
)
def test_an_unknown_shape_is_refused_with_its_place_and_cause(message, cause):
    with pytest.raises(ValidationError) as caught:
        read(said("user", "Hi"), message)
    (fault,) = caught.value.errors()
    assert (fault["loc"], cause in fault["msg"], RULE in fault["msg"]) == (("messages", 1), True, False)


_NAMES = "role type kind part_kind content parts text data kwargs id tool_calls function state output value audio"
_WORDS = "user tool human constructor request text tool-call tool_result user-prompt tool-return speech \ud83d"
_JSON = st.recursive(
    st.none() | st.integers(0, 1) | st.sampled_from(_WORDS.split()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_NAMES.split()), inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from([message for messages in ONE_CALL.values() for message in messages]), st.data())
def test_a_damaged_message_is_read_or_refused_and_never_fails_otherwise(message, data):
    message = holder = json.loads(json.dumps(message))
    blocks = message.get("parts") or message.get("content")
    if isinstance(blocks, list) and data.draw(st.booleans()):
        holder = blocks[-1]
    holder[data.draw(st.sampled_from([*holder, *_NAMES.split()]))] = data.draw(_JSON)
    try:
        found = texts(message)
    except ValidationError:
        return
    assert json.dumps(found, ensure_ascii=False).encode() != b"[]"


def test_every_format_goes_through_a_server_and_no_tool_teaches(platform, session):
    messages = [message for own in (*ONE_CALL.values(), AI_SDK["ai@7 UI messages"]) for message in own]
    assert session.tell(*messages, {"role": "user", "parts": [{"text": "Remember that I live in Porto."}]}) == 30
    assert stored_texts(platform, "tool").count(RESULT) == len(ONE_CALL)
    session.dream()
    assert [text for text in session.texts() if "Celsius" not in text and "Fridays" not in text] == ["I live in Porto"]
    assert "messages.1: it has no role" in refused(session.telling("Hi", {"x": 1}), 422, "invalid")["detail"]


def test_a_result_and_a_denial_are_matched_with_what_an_earlier_request_asked(platform, session):
    unknown = said("tool", "Lost", tool_call_id="x")
    for message in (asking(), unknown, denying(), said("tool", "ok", tool_call_id="c")):
        session.tell(message)
    kept = stored_texts(platform, "tool")
    assert (kept[1], kept[-1], stored_texts(platform, "user")) == ("Lost", "[result shell]\nok", [RULE])
    session.dream()
    assert ["tabs" in text for text in session.texts()] == [True]


def test_a_tools_name_that_was_erased_does_not_come_back_with_its_result(platform, session):
    session.tell({"type": "function_call", "call_id": "c", "name": "zorblatt", "arguments": "{}"})
    ok(platform.call("POST", f"/drives/{session.drive}/erase", {"text": "zorblatt"}))
    session.tell({"type": "function_call_output", "call_id": "c", "output": "ok", "at": datetime.now(UTC).isoformat()})
    assert stored_texts(platform, "tool")[-1] == "ok"


def test_a_credential_after_an_escape_in_a_tools_json_is_masked(platform, session):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    deep = json.loads("[" * 100 + "]" * 100)
    session.tell(said("tool", json.dumps({"out": f"keys\n{key}"})), said("tool", {"out": f"keys\n{key}", "x": deep}))
    assert [(key in text, "keys\n" in text) for text in stored_texts(platform, "tool")] == [(False, True)] * 2


def test_the_client_dates_messages_leaves_files_out_and_names_a_bad_one_by_its_place(memrepo, platform):
    session, at = memrepo.open_session(platform.org, "ada", origin="user"), datetime.now(UTC)
    photo = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PHOTO * 3_000}"}}
    history = [request(part("user-prompt", "Hi")) | {"timestamp": at}, langchain_js("HumanMessage", content="Hi", id=7)]
    assert session.add_messages([said("user", [photo, "Look"], id=""), said("user", "Hi", id=""), *history], at=at) == 4
    assert session.add_messages(history, at=at) == 0
    assert {datetime.fromisoformat(message["at"]) for message in stored_messages(platform)} == {at}
    with pytest.raises(MemrepoError, match=r"messages\.2: it has no 'content'"):
        session.add_messages(
            [said("tool", "x " * 300_000), said("tool", "x " * 300_000), {"role": "user", "text": "Hi"}]
        )
