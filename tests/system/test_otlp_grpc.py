"""Traces reach a real gRPC receiver."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry import Telemetry
from scripts.launch import serving
from tests.support.checkouts import Clone
from tests.support.platform import Platform, remember


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):
        self.spans += [span.name for one in request.resource_spans for scope in one.scope_spans for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.mark.processes
def test_traces_go_over_grpc_where_that_is_asked_for_and_git_still_runs_quietly(tmp_path):
    collector, receiver = Collector(), grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, receiver)
    endpoint = f"http://127.0.0.1:{receiver.add_insecure_port('127.0.0.1:0')}"
    settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    receiver.start()
    try:
        with (
            serving(tmp_path, settings | {"OTEL_BSP_SCHEDULE_DELAY": "10"}) as server,
            Platform(server.url) as platform,
        ):
            session = platform.open()
            session.save(remember("One"))
            Clone(session, tmp_path).add("Two").commit().push()
    finally:
        receiver.stop(None).wait()
    assert {"upsert_memory", "POST /v1/sessions"} <= set(collector.spans)
    lines = server.log.read_text().splitlines()
    assert [
        line for line in lines if "fork" in line or (line[:1] == "{" and json.loads(line)["level"] == "error")
    ] == []


def test_a_protocol_that_is_not_supported_is_named_at_the_start(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/json")
    with pytest.raises(CannotStart, match="OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"):
        Telemetry("policy")
