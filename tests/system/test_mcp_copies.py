"""MCP calls that go to several copies of the gateway."""

import json

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from memrepo_cli.host.nats_server import settings_in
from scripts.launch import Process
from tests.support.mcp_tools import MODERN, Tools
from tests.support.platform import ok
from tests.system.test_observing import CALLER, TRACE, collector


@pytest.fixture
def copy(server, tmp_path):
    """A second gateway beside the shared server, which exports its spans and logs its imports."""
    data = server.log.parent / "data"
    settings = {
        "MEMREPO_NATS_URL": settings_in(data / "nats")["nats_url"],
        "MEMREPO_TOKEN_SECRET": (data / "token-secret").read_text().strip(),
        "MEMREPO_DREAM_INTERVAL_SECONDS": str(10**9),
        "MEMREPO_LOG_LEVEL": "debug",
        "PYTHONPROFILEIMPORTTIME": "1",
    }
    with collector() as (endpoint, exported):
        settings["OTEL_EXPORTER_OTLP_ENDPOINT"] = endpoint
        process = Process(["run", "session-gateway"], tmp_path / "copy.log", settings)
        yield process.wait_until_ready(), exported
        process.stop()


@pytest.mark.processes
def test_another_copy_takes_up_a_conversation_and_its_trace_and_records_nothing_private(session, copy):
    gateway, exported = copy
    assert "mcp_types" not in gateway.log.read_text(), "the SDK is loaded before it is needed"
    first, second = Tools(session), Tools(session, url=f"{gateway.url}/mcp/")
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "zebra", "version": "1"}}
    response = first.post("initialize", hello)
    assert "memory_read" in ok(response)["result"]["instructions"]
    assert "mcp-session-id" not in response.headers
    traced = {"traceparent": f"00-{TRACE}-{CALLER}-01"}
    second.result("memory_remember", {"text": "Zebra note"}, meta=traced)
    assert "Zebra note" in first("memory_read")
    assert "Zebra note" in second.result("memory_search", {"query": "zebra"}, headers=traced)["content"][0]["text"]
    for tools in (second, Tools(session, MODERN, second.url)):
        tools("memory_read", fails=True, path="zebra"), tools("memory_list", fails=True, zebra="zebra")
        tools.post("tools/call", {"name": "zebra"}), tools.post("tools/call", {"name": "a", "arguments": "zebra"})
        tools.post("zebra"), tools.result("memory_list", {}, meta={"traceparent": 1, "tracestate": "Zebra text"})
    metrics = httpx.get(f"{gateway.url}/metrics", trust_env=False).text
    assert 'route="/mcp"' in metrics
    assert 'mcp_tool_seconds_count{outcome="not_found",tool="memory_read"} 2' in metrics
    assert gateway.stop() == 0

    spans = [
        span
        for body in exported
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in batch.scope_spans
        for span in scope.spans
        if span.trace_id.hex() == TRACE
    ]
    names = {CALLER: "caller"} | {span.span_id.hex(): span.name for span in spans}
    assert {span.name: names[span.parent_span_id.hex()] for span in spans} == {
        "tools/call memory_remember": "caller",
        "upsert_memory": "tools/call memory_remember",
        "POST /mcp": "caller",
        "tools/call memory_search": "POST /mcp",
        "search_memory": "tools/call memory_search",
    }
    log = gateway.log.read_text()
    assert "mcp_types" in log
    lines = [json.loads(line) for line in log.splitlines() if not line.startswith("import time:")]
    assert {line["level"] for line in lines} <= {"debug", "info"}
    everything = (b"".join(exported).decode("latin-1") + log + metrics).lower()
    assert "zebra" not in everything
    assert session.token.lower() not in everything
