"""Traces, metrics, logs and the API documents."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from memrepo_contracts import activity, audit, dreams, drive, policy, teams
from scripts.launch import KEY, serving
from tests.support.platform import Platform, eventually, ok, remember, write
from tests.support.receivers import Receiver

ROOT = Path(__file__).parents[2]
TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@contextmanager
def collector():
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", bodies
        finally:
            server.shutdown()


def attributes(holder):
    return {item.key: item.value.string_value for item in holder.attributes}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """All that a server told of a save, its webhook, a night's dream and some requests that name a zebra."""
    with collector() as (endpoint, bodies), Receiver() as receiver:
        settings = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
            "MEMREPO_LOG_LEVEL": "debug",
            "MEMREPO_WEBHOOK_ALLOWED_HOSTS": "localhost",
            "MEMREPO_DREAM_INTERVAL_SECONDS": "1",
        }
        with serving(tmp_path_factory.mktemp("seen"), settings) as server, Platform(server.url) as platform:
            at_start = platform.http.get("/metrics").text
            ok(platform.call("POST", "/webhooks", {"url": receiver.url}), 201)
            session = platform.open(user="zebra@acme.example")
            response = session.saving(
                remember("Zebra note", path="zebra.md"), headers={"traceparent": f"00-{TRACE}-{CALLER}-01"}
            )
            session.search("zebra"), session.read("zebra.md"), session.get("/zebra")
            asking = platform.open(
                user="zebra@acme.example", project="https://a:zebra@zebra.example/a", task="zebra note"
            )
            asking.recall("zebra note"), asking.changing(project="zebra"), asking.recalling("zebra", max_bytes="zebra")
            session.saving(write("../zebra", "zebra")), session.saving({"op": "zebra"})
            session.tell("Remember that the staging database is called zebra.")
            receiver.wait_for(ok(response))
            eventually(lambda: any(dream["status"] == "applied" for dream in session.dreams()["dreams"]))
            platform.switch({"personal": False}, "zebra@acme.example")
            session.saving(
                remember("Two"), headers={"traceparent": f"00-{'1' * 32}-{CALLER}-01", "tracestate": "Zebra text"}
            )
            metrics = platform.http.get("/metrics").text
    spans = {
        span.span_id.hex(): (span, attributes(batch.resource)["service.name"].removeprefix("memrepo-"))
        for body in bodies
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in batch.scope_spans
        for span in scope.spans
    }
    log, sent = server.log.read_text(), b"".join(bodies).decode("latin-1")
    return SimpleNamespace(
        session=session, response=response, spans=spans, sent=sent, log=log, metrics=metrics, at_start=at_start
    )


def way_to(seen, span_id):
    """From the first span of the trace that is ours."""
    way = []
    while span_id not in (CALLER, ""):
        span, service = seen.spans[span_id]
        way.insert(0, f"{service}: {span.name}")
        span_id = span.parent_span_id.hex()
    return way


def test_the_callers_trace_follows_a_save_through_every_service_to_its_webhook(seen):
    ways = [way_to(seen, key) for key, (span, _) in seen.spans.items() if span.trace_id.hex() == TRACE]
    to_drive = [
        "session-gateway: POST /v1/drives/{drive}/changes",
        "session-gateway: upsert_memory",
        "drive: process SaveChanges",
    ]
    assert {way[0] for way in ways} == {to_drive[0]}
    assert [*to_drive, "drive: send Decide", "policy: process Decide"] in ways
    assert [*to_drive, "drive: queue"] in ways
    assert [*to_drive, "drive: append"] in ways
    assert [*to_drive, "drive: merge", "session-gateway: send webhook"] in ways

    assert seen.response.headers["trace-id"] == TRACE
    lines = sorted(
        (json.loads(line) for line in seen.log.splitlines() if TRACE in line), key=lambda one: one["service"]
    )
    assert [(line["service"], line["event"]) for line in lines] == [("drive", "saved"), ("session-gateway", "request")]
    assert lines[0]["revision"] == ok(seen.response)["revision"]


@pytest.mark.parametrize("operation", ["upsert_memory", "search_memory"])
def test_a_memory_operation_has_the_names_of_the_genai_conventions(seen, operation):
    span = next(span for span, service in seen.spans.values() if (span.name, service) == (operation, "session-gateway"))
    assert {key: value for key, value in attributes(span).items() if key.startswith("gen_ai.")} == {
        "gen_ai.operation.name": operation,
        "gen_ai.memory.store.id": seen.session.drive,
        "gen_ai.conversation.id": seen.session.session,
    }


def test_a_dream_is_a_trace_of_its_own_that_links_to_its_digest(seen):
    dream = next(span for span, _ in seen.spans.values() if attributes(span).get("memrepo.dream.status") == "applied")
    ways = [way_to(seen, key) for key, (span, _) in seen.spans.items() if span.trace_id == dream.trace_id]
    assert ["dreaming: process Digest", "dreaming: upsert_memory", "drive: process ApplyPlan", "drive: append"] in ways
    assert [way_to(seen, link.span_id.hex()) for link in dream.links] == [["session-gateway: send Digest"]]


def test_a_probe_makes_no_trace(seen):
    assert [span.name for span, _ in seen.spans.values() if span.name.endswith(("CheckPolicy", "CheckDrives"))] == []


def test_nothing_private_is_in_a_span_a_log_or_a_metric(seen):
    assert "memrepo_drive_append_seconds_count" in seen.metrics
    everything = (seen.sent + seen.log + seen.metrics).lower()
    for private in ("zebra", KEY, seen.session.token.lower(), seen.session.platform.org):
        assert private not in everything


def test_the_counters_that_alerts_watch_start_at_zero(seen):
    """Prometheus sees no increase in a series that begins at 1."""
    counters = set(re.findall(r"memrepo_\w+_total", (ROOT / "deploy/helm/memrepo/files/alerts.yaml").read_text()))
    assert len(counters) > 5
    assert [name for name in counters if not re.search(rf"^{name}(\{{.*\}})? 0.0$", seen.at_start, re.MULTILINE)] == []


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


def test_the_bus_document_has_every_services_subscribers_and_requests_and_no_address_of_nats(platform):
    response = platform.http.get("/asyncapi.json")
    document = ok(response)
    jobs = {"Digest", "AskedDream", "Erasure", "DeleteSession", "DeleteUser", "DeleteOrg"}
    notifications = {"PolicyChanged", "EventsStored", "RecordsAppended", "WebhookChanged"}
    lists = (activity.REQUESTS, audit.REQUESTS, dreams.REQUESTS, drive.PARTITIONED, policy.REQUESTS, teams.REQUESTS)
    requests = {request.__name__ for listed in lists for request in listed} | {"CheckDrives", "FlushRelay"}
    assert jobs | notifications | requests <= document["channels"].keys()
    assert document["channels"]["Digest"]["address"] == "memrepo.digests.{drive}"
    assert "sessions" in document["components"]["schemas"]["Digest"]["properties"]
    assert "127.0.0.1" not in response.text
