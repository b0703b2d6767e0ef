"""Runs the project's own copy of Claude Code against a scripted Messages API, with a new HOME and a dummy key."""

import fcntl
import json
import os
import pty
import re
import select
import socket
import struct
import subprocess
import termios
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from scripts.claude_code import PROGRAM

_DUMMY_KEY = "dummy-key-for-a-mock"
_SUBAGENT = "You are the subagent."
_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?<>=]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|.)")


def tool(name, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": name, "input": arguments}


class MessagesApi(ThreadingHTTPServer):
    """Answers each turn of an agent with the next of `replies`, and then with "Done."."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.turns = [], []
        self.for_subagent, self.subagent_turns = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def subagent(self, task):
        """Return the call that starts a subagent, whose replies are `for_subagent`."""
        return tool("Agent", description="Help", prompt=f"{_SUBAGENT} {task}", subagent_type="general-purpose")

    def reply_to(self, request):
        # A request without tools is one of Claude Code's own, such as for a title.
        if request.get("tools"):
            is_subagent = _SUBAGENT in json.dumps(request["messages"][0])
            replies, turns = (self.for_subagent, self.subagent_turns) if is_subagent else (self.replies, self.turns)
            turns.append(json.dumps([request.get("system"), request["messages"]], ensure_ascii=False))
            if replies:
                return replies.pop(0)
        return {"type": "text", "text": "Done."}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            return self.send_error(404)
        block = self.server.reply_to(request)
        is_call = block["type"] == "tool_use"
        usage, stop = {"input_tokens": 1, "output_tokens": 1}, {"stop_reason": "tool_use" if is_call else "end_turn"}
        message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
        if not request.get("stream"):
            return self._send("application/json", json.dumps(message | stop | {"content": [block], "usage": usage}))
        if is_call:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        events = {
            "message_start": {"message": message | {"content": [], "usage": usage}},
            "content_block_start": {"index": 0, "content_block": block | empty},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": stop, "usage": usage},
            "message_stop": {},
        }
        lines = (f"event: {kind}\ndata: {json.dumps({'type': kind, **body})}\n\n" for kind, body in events.items())
        return self._send("text/event-stream", "".join(lines))

    def _send(self, kind, body):
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())


class ClaudeCode:
    """One user's machine: a home folder, repositories in it, and Claude Code."""

    def __init__(self, home, api):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run these tests with `make test-claude-code`."
        self.home, self.api = home, api
        self.environment = {
            "HOME": str(home),
            "TMPDIR": str(home),
            "PATH": "/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": api.url,
            "ANTHROPIC_API_KEY": _DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        self._answered = {"hasCompletedOnboarding": True, "projects": {}}
        self._answered["customApiKeyResponses"] = {"approved": [_DUMMY_KEY[-20:]], "rejected": []}

    def repository(self, name, remote):
        """Make a git repository that the user has told Claude Code to trust."""
        folder = self.home / name
        self.run("git", "init", "--quiet", folder)
        self.run("git", "-C", folder, "remote", "add", "origin", remote)
        self._answered["projects"][str(folder)] = {"hasTrustDialogAccepted": True}
        (self.home / ".claude.json").write_text(json.dumps(self._answered))
        return folder

    def run(self, *command, cwd=None, **more):
        done = subprocess.run(
            command,
            cwd=cwd or self.home,
            env=self.environment | more,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def ask(self, folder, prompt, *options, replies=()):
        """Run one conversation without a terminal. Return its result, with what the model was sent in `turns`."""
        self.api.replies[:], self.api.turns[:] = replies, []
        options = ("--permission-mode", "default", "--output-format", "json", *options)
        return json.loads(self.run(PROGRAM, "--print", prompt, *options, cwd=folder)) | {"turns": list(self.api.turns)}

    @contextmanager
    def terminal(self, folder, replies=()):
        """Run Claude Code on a terminal, and leave it with /exit."""
        self.api.replies[:], self.api.turns[:] = replies, []
        ours, theirs = pty.openpty()
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        command, streams = (
            [PROGRAM, "--permission-mode", "default"],
            dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        child = subprocess.Popen(command, cwd=folder, env=self.environment, start_new_session=True, **streams)
        os.close(theirs)
        try:
            terminal = Terminal(ours)
            terminal.wait_for("for shortcuts")
            yield terminal
            terminal.enter("/exit")
            terminal.wait_until(lambda: child.poll() is not None)
        finally:
            child.kill()
            child.wait()
            os.close(ours)


class Terminal:
    def __init__(self, descriptor):
        self._descriptor, self._output, self._seen = descriptor, b"", 0

    def text(self, start=0):
        """What was printed, without spaces: Claude Code moves the cursor in their place."""
        return "".join(_ESCAPE.sub("", self._output[start:].decode(errors="replace")).split())

    def wait_until(self, is_done):
        deadline = time.monotonic() + 90
        while not is_done():
            assert time.monotonic() < deadline, self.text()[-3000:]
            if select.select([self._descriptor], [], [], 0.05)[0]:
                with suppress(OSError):
                    self._output += os.read(self._descriptor, 65_536)

    def shows(self, words):
        """Return whether the words have been printed since the last key."""
        return "".join(words.split()) in self.text(self._seen)

    def wait_for(self, words):
        self.wait_until(lambda: self.shows(words))

    def press(self, keys):
        self._seen = len(self._output)
        os.write(self._descriptor, keys.encode())

    def press_until(self, keys, words):
        """Press the keys until the words appear. A dialog ignores keys for a moment after it opens."""
        for _ in range(20):
            self.press(keys)
            patience = time.monotonic() + 5
            self.wait_until(lambda until=patience: self.shows(words) or time.monotonic() > until)
            if self.shows(words):
                return
        raise AssertionError(self.text()[-3000:])

    def enter(self, line):
        self.press(line)
        self.wait_for(line)
        self.press("\r")
