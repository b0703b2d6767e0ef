"""A model's endpoint on loopback, which speaks Anthropic's Messages API and OpenAI's chat completions."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = (700, 30)  # the input and output tokens that it reports for each answer


@dataclass
class Failure:
    status: int
    headers: dict = field(default_factory=dict)


@dataclass
class Prose:
    """Text, whatever was asked for."""

    text: str
    cut_off: bool = False


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def data(self):
        content = self.body["messages"][-1]["content"]
        return json.loads(content if isinstance(content, str) else content[0]["text"])

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers["authorization"].removeprefix("Bearer ")

    @property
    def mode(self):
        schema = self.body.get("response_format") or self.body.get("output_config", {}).get("format") or {}
        return "tool" if self.body.get("tools") else "native" if schema.get("type") == "json_schema" else "prompted"


def nothing(data):
    """The answer that proposes nothing."""
    return {"lessons" if "messages" in data else "changes" if "entries" in data else "patterns": []}


def ids(data, *texts):
    return [next(entry["id"] for entry in data["entries"] if entry["text"] == text) for text in texts]


class StandIn:
    """`script` takes a `Call` and returns an answer, `Prose`, a `Failure`, raw bytes, or None to propose nothing."""

    def __init__(self):
        self.released = threading.Event()
        self.reset()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def reset(self):
        self.released.set()
        self.calls, self.script, self.usage = [], lambda call: None, USAGE
        self.holding, self.released = threading.Event(), threading.Event()

    def hold(self, _=None):
        """For a script: waits until the test sets `released`."""
        released = self.released
        self.holding.set()
        released.wait(60)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stand_in = self.server.stand_in
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path.partition("?")[0], {name.lower(): value for name, value in self.headers.items()}, body)
        stand_in.calls.append(call)
        shape = {"/v1/messages": _message, "/v1/chat/completions": _completion}.get(call.path)
        answer = (stand_in.script(call) or nothing(call.data)) if shape else Failure(404)
        if isinstance(answer, Failure):
            # Providers do quote a request in their errors.
            error = {"type": "error", "error": {"type": "api_error", "message": json.dumps(body["messages"])}}
            self._send(answer.status, json.dumps(error).encode(), answer.headers)
        elif isinstance(answer, bytes):
            self._send(200, answer, {})
        else:
            if not isinstance(answer, Prose) and call.mode != "tool":
                answer = Prose(json.dumps(answer))
            self._send(200, json.dumps(shape(body, answer, stand_in.usage)).encode(), {})

    def _send(self, status, body, headers):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"content-type": "application/json", "content-length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _message(body, answer, usage):
    if isinstance(answer, Prose):
        block, stop = {"type": "text", "text": answer.text}, "max_tokens" if answer.cut_off else "end_turn"
    else:
        block = {"type": "tool_use", "id": "toolu_1", "name": body["tools"][0]["name"], "input": answer}
        stop = "tool_use"
    counts = dict(zip(("input_tokens", "output_tokens"), usage or (0, 0), strict=True))
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    return head | {"content": [block], "stop_reason": stop, "stop_sequence": None, "usage": counts}


def _completion(body, answer, usage):
    if isinstance(answer, Prose):
        message, stop = {"content": answer.text}, "length" if answer.cut_off else "stop"
    else:
        function = {"name": body["tools"][0]["function"]["name"], "arguments": json.dumps(answer)}
        message = {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
        stop = "tool_calls"
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": stop}
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": body["model"], "choices": [choice]}
    if usage:
        head["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return head
