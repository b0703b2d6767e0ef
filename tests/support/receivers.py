"""A platform's ends of the event stream and of a webhook."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripts.launch import KEY
from tests.support.platform import eventually


class Stream:
    def __init__(self, response):
        self.response = response
        self.lines = response.iter_lines()
        self.text = ""
        self.ids = []

    def take(self, count):
        events, fields = [], {}
        while len(events) < count:
            line = next(self.lines)
            self.text += line
            if line and not line.startswith(":"):
                fields.update([line.split(": ", 1)])
            elif fields:
                events.append(json.loads(fields["data"]))
                assert fields["event"] == events[-1]["type"]
                self.ids.append(fields["id"])
                fields = {}
        return events

    def revisions(self, count):
        return [event["data"].get("revision") for event in self.take(count)]


@contextmanager
def watching(platform, after=None, **params):
    headers = {"Authorization": f"Bearer {KEY}"} | ({"Last-Event-ID": after} if after else {})
    with platform.http.stream("GET", "/v1/events", params=params, headers=headers) as response:
        assert response.status_code == 200, response.read()
        yield Stream(response)


class Receiver(ThreadingHTTPServer):
    """`answer` gives the status for an event, and `headers` are added to every response."""

    request_queue_size = 64

    def __init__(self, answer=lambda event: 204):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.headers = {}
        self.url = f"http://localhost:{self.server_port}/hook"
        self.requests = []
        self.accepted = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender that is killed leaves its request unfinished."""

    def revisions(self):
        return [event["data"].get("revision") for event in self.accepted]

    def wait_for(self, *cards):
        eventually(lambda: {card["revision"] for card in cards} <= set(self.revisions()))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = json.loads(body)
        self.server.requests.append((self.path, dict(self.headers), body))
        status = self.server.answer(event)
        if status < 300:
            self.server.accepted.append(event)
        self.send_response(status)
        for name, value in {"Location": "/elsewhere", **self.server.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if status != 204:
            self.wfile.write(b"Zebra answer")

    def log_message(self, *_):
        pass
