"""Traces, metrics and logs, none of which may hold a user's text. Start at `telemetry.py`."""

from memrepo_runtime.telemetry.logs import configure_logs, logger
from memrepo_runtime.telemetry.telemetry import VERSION, Telemetry, trace_headers, trace_in, traceparent, untraced

__all__ = [
    "VERSION",
    "Telemetry",
    "configure_logs",
    "logger",
    "memory_spans",
    "trace_headers",
    "trace_in",
    "traceparent",
    "untraced",
]
