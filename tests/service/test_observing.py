import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from scripts.launch import KEY, serving
from tests.service.platform import Platform, ok, remember, write

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.fixture
def collector():
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


def test_one_trace_follows_a_save_to_its_commit_and_nothing_private_is_in_it(tmp_path, collector):
    endpoint, bodies = collector
    settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "MEMREPO_LOG_LEVEL": "debug"}
    with serving(tmp_path, settings) as server, Platform(server.url) as platform:
        session = platform.open(user="zebra@acme.example")
        response = session.saving(
            remember("Zebra note", path="zebra.md"), headers={"traceparent": f"00-{TRACE}-{CALLER}-01"}
        )
        session.search("zebra"), session.read("zebra.md"), session.get("/zebra")
        session.saving(write("../zebra", "zebra")), session.saving({"op": "zebra"})
        platform.switch({"personal": False}, "zebra@acme.example")
        session.saving(
            remember("Two"), headers={"traceparent": f"00-{'1' * 32}-{CALLER}-01", "tracestate": "Zebra text"}
        )
        metrics = platform.http.get("/metrics").text
    assert response.headers["trace-id"] == TRACE

    spans = {
        span.span_id.hex(): (
            span,
            next(item.value.string_value for item in batch.resource.attributes if item.key == "service.name"),
        )
        for body in bodies
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in batch.scope_spans
        for span in scope.spans
        if span.trace_id.hex() == TRACE
    }

    def way_to(name):
        at = next(key for key, (span, _) in spans.items() if span.name == name)
        way = []
        while at != CALLER:
            span, service = spans[at]
            way.insert(0, f"{service.removeprefix('memrepo-')}: {span.name}")
            at = span.parent_span_id.hex()
        return way

    to_drive = [
        "session-gateway: POST /v1/drives/{drive}/changes",
        "session-gateway: send SaveChanges",
        "drive: process SaveChanges",
    ]
    assert way_to("merge") == [*to_drive, "drive: merge"]
    assert way_to("append") == [*to_drive, "drive: append"]
    assert way_to("process Decide") == [*to_drive, "drive: send Decide", "policy: process Decide"]

    log = server.log.read_text()
    lines = [json.loads(line) for line in log.splitlines() if TRACE in line]
    assert [(line["service"], line["event"]) for line in lines] == [("drive", "saved"), ("session-gateway", "request")]
    assert lines[0]["revision"] == ok(response)["revision"]
    assert "memrepo_drive_append_seconds_count" in metrics
    everything = (b"".join(bodies).decode("latin-1") + log + metrics).lower()
    for private in ("zebra", KEY, session.token.lower(), platform.org):
        assert private not in everything


def test_both_documents_describe_what_is_there(platform):
    assert "/openapi.json" in platform.http.get("/docs").text
    for path, expected in (
        ("/openapi.json", "/v1/drives/{drive}/changes"),
        ("/asyncapi.json", "memrepo.drive.{partition}.save"),
    ):
        response = platform.http.get(path)
        assert expected in response.text
        document = ok(response)
        references = {part.split('"')[1] for part in response.text.split('"$ref":')[1:]}
        assert len(references) > 20
        for reference in references:
            found = document
            for name in reference.split("/")[1:]:
                found = found[name]
