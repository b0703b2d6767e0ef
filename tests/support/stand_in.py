"""A model's endpoint on loopback, whose answers come from a Python function.

It speaks Anthropic's Messages, OpenAI's Chat Completions (as Azure, Ollama and DeepSeek do) and Responses, Gemini's
generateContent and Bedrock's Converse. The request's path decides which.
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

Json = dict[str, Any]

_WIRES = {
    "/messages": "anthropic",
    "/chat/completions": "chat",
    "/responses": "responses",
    ":generateContent": "gemini",
    "/converse": "bedrock",
}


@dataclass
class Failure:
    """An HTTP error. Unless `error` gives its fields, it quotes the request and the key, as providers do."""

    status: int
    headers: Json = field(default_factory=dict)
    error: Json = field(default_factory=dict)


@dataclass
class Prose:
    """Text, whatever was asked for, after some tokens of `thinking`."""

    text: str
    cut_off: bool = False
    thinking: int = 0


class Refusal:
    """The provider's own way of saying that the model will not answer."""


@dataclass
class Call:
    """One request, with its parts named alike for every wire."""

    path: str
    headers: dict[str, str]
    body: Json

    @property
    def wire(self) -> str | None:
        return next((wire for ending, wire in _WIRES.items() if self.path.endswith(ending)), None)

    @property
    def name(self) -> str | None:
        """The question's name. Only a tool and the native schema of OpenAI carry it."""
        shape = self._tools or self.body.get("response_format") or self.body.get("text")
        return next(_found(shape, "name"), None)

    @property
    def instructions(self) -> str:
        system = [self.body.get(key) for key in ("system", "instructions", "systemInstruction")]
        return _text([*system, *(turn for turn in self._turns if turn.get("role") in ("system", "developer"))])

    @property
    def prompt(self) -> str:
        return _text(next(turn for turn in self._turns if turn.get("role") == "user"))

    @property
    def key(self) -> str:
        names = ("x-api-key", "api-key", "x-goog-api-key", "authorization")
        return next(self.headers[name] for name in names if name in self.headers).removeprefix("Bearer ")

    @property
    def mode(self) -> str:
        options = json.dumps({key: value for key, value in self.body.items() if key not in ("messages", "contents")})
        is_native = '"type": "json_schema"' in options or '"responseJsonSchema"' in options
        return "tool" if self._tools else "native" if is_native else "prompted"

    @property
    def caps(self) -> dict[str, int]:
        """The answer's cap, under each name that it was sent by."""
        options = self.body | self.body.get("generationConfig", {}) | self.body.get("inferenceConfig", {})
        return {name: value for name, value in options.items() if name.startswith("max")}

    @property
    def _tools(self) -> Any:
        return self.body.get("tools") or self.body.get("toolConfig")

    @property
    def _turns(self) -> list[Json]:
        return self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []


Answer = Json | Prose | Refusal | Failure | bytes | None


class StandIn:
    """Set `script` to a function from a `Call` to an `Answer`. A dict is sent in the mode asked for, and None as `{}`.

    `usage` is the input and output tokens to report: a pair, None for no count, or "counted" for one in three bytes.
    """

    def __init__(self, script: Callable[[Call], Answer] | None = None) -> None:
        self.released = threading.Event()
        self.reset()
        self.script = script or self.script
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def reset(self) -> None:
        self.released.set()
        self.calls: list[Call] = []
        self.script: Callable[[Call], Answer] = lambda call: None
        self.usage: tuple[int, int] | str | None = "counted"
        self.holding, self.released = threading.Event(), threading.Event()

    def hold(self, _: Call | None = None) -> None:
        """In a script, set `holding` and wait until the test sets `released`."""
        released = self.released
        self.holding.set()
        released.wait(60)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64
    stand_in: StandIn


class _Reply(NamedTuple):
    """`ending` indexes a wire's words for why it stopped: finished, called a tool, cut off, or refused."""

    text: str
    arguments: Json | None
    ending: int
    read: int
    written: int
    thinking: int


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        stand_in, raw = self.server.stand_in, self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.path.partition("?")[0], headers, json.loads(raw))
        stand_in.calls.append(call)
        answer = (stand_in.script(call) or {}) if call.wire else Failure(404)
        if isinstance(answer, Failure):
            error = {"type": "api_error", "message": f"{call.key} sent {raw.decode()}"} | answer.error
            body = error if call.wire == "bedrock" else {"type": "error", "error": error}
            self._send(answer.status, json.dumps(body).encode(), answer.headers)
        elif isinstance(answer, bytes):
            self._send(200, answer, {})
        else:
            reply = _reply(call, answer, stand_in.usage)
            self._send(200, json.dumps(_SHAPES[call.wire or ""](call, reply)).encode(), {})

    def _send(self, status: int, body: bytes, headers: Json) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"content-type": "application/json", "content-length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def _found(value: Any, *keys: str) -> Iterator[str]:
    """Yield the strings under these keys, at any depth."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if isinstance(item, str) and (key in keys or isinstance(key, int)):
            yield item
        else:
            yield from _found(item, *keys)


def _text(value: Any) -> str:
    return "\n".join(_found(value, "text", "content"))


def _reply(call: Call, answer: Json | Prose | Refusal, usage: tuple[int, int] | str | None) -> _Reply:
    if isinstance(answer, dict):
        text, arguments, thinking = json.dumps(answer), answer if call.mode == "tool" else None, 0
        ending = int(call.mode == "tool")
    elif isinstance(answer, Prose):
        text, arguments, thinking, ending = answer.text, None, answer.thinking, 2 * answer.cut_off
    else:
        text, arguments, thinking, ending = "", None, 0, 3
    if isinstance(usage, str):
        usage = len(json.dumps(call.body, ensure_ascii=False).encode()) // 3, len(text.encode()) // 3
    read, written = usage or (0, 0)
    return _Reply(text, arguments, ending, read, written + thinking, thinking)


def _anthropic(call: Call, reply: _Reply) -> Json:
    content: list[Json] = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}] if reply.thinking else []
    if reply.arguments is not None:
        content.append({"type": "tool_use", "id": "toolu_1", "name": call.name, "input": reply.arguments})
    elif reply.text:
        content.append({"type": "text", "text": reply.text})
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": call.body["model"], "content": content}
    stop = ("end_turn", "tool_use", "max_tokens", "refusal")[reply.ending]
    return head | {"stop_reason": stop, "usage": {"input_tokens": reply.read, "output_tokens": reply.written}}


def _chat(call: Call, reply: _Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.arguments is not None:
        function = {"name": call.name, "arguments": reply.text}
        message |= {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
    if reply.ending == 3:
        message["refusal"] = f"I cannot help with {call.prompt}"
    choice = {"index": 0, "message": message, "finish_reason": ("stop", "tool_calls", "length", "stop")[reply.ending]}
    body = {"id": "c_1", "object": "chat.completion", "created": 1, "model": call.body["model"], "choices": [choice]}
    usage = {"prompt_tokens": reply.read, "completion_tokens": reply.written}
    return body | ({"usage": usage | {"total_tokens": reply.read + reply.written}} if reply.read else {})


def _responses(call: Call, reply: _Reply) -> Json:
    output: list[Json] = [{"type": "reasoning", "id": "rs_1", "summary": []}] if reply.thinking else []
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    if reply.arguments is not None:
        output.append({"type": "function_call", "call_id": "call_1", "name": call.name, "arguments": reply.text})
    elif reply.ending == 3:
        output.append(message | {"content": [{"type": "refusal", "refusal": f"I cannot help with {call.prompt}"}]})
    elif reply.text:
        output.append(message | {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]})
    body = {"id": "resp_1", "object": "response", "created_at": 1, "model": call.body["model"], "output": output}
    body["usage"] = {
        "input_tokens": reply.read,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": reply.written,
        "output_tokens_details": {"reasoning_tokens": reply.thinking},
        "total_tokens": reply.read + reply.written,
    }
    cut_off = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return body | (cut_off if reply.ending == 2 else {"status": "completed"})


def _gemini(call: Call, reply: _Reply) -> Json:
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    if reply.arguments is not None:
        parts = [{"functionCall": {"name": call.name, "args": reply.arguments}}]
    stop = ("STOP", "STOP", "MAX_TOKENS", "SAFETY")[reply.ending]
    usage = {
        "promptTokenCount": reply.read,
        "candidatesTokenCount": reply.written - reply.thinking,
        "thoughtsTokenCount": reply.thinking,
        "totalTokenCount": reply.read + reply.written,
    }
    content = {"role": "model"} | ({"parts": parts} if parts else {})
    model = call.path.rpartition("/")[2].partition(":")[0]
    return {"candidates": [{"content": content, "finishReason": stop}], "usageMetadata": usage, "modelVersion": model}


def _bedrock(call: Call, reply: _Reply) -> Json:
    content: list[Json] = [{"text": reply.text}] if reply.text else []
    if reply.arguments is not None:
        content = [{"toolUse": {"toolUseId": "t_1", "name": call.name, "input": reply.arguments}}]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": ("end_turn", "tool_use", "max_tokens", "content_filtered")[reply.ending],
        "usage": {"inputTokens": reply.read, "outputTokens": reply.written, "totalTokens": reply.read + reply.written},
        "metrics": {"latencyMs": 1},
    }


_SHAPES = {"anthropic": _anthropic, "chat": _chat, "responses": _responses, "gemini": _gemini, "bedrock": _bedrock}
