"""A service's tracer, metrics and log. Each service has its own, since `serve` runs four in one process."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.metadata import version
from random import getrandbits

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.trace import Link, NonRecordingSpan, Span, SpanContext, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from memrepo_contracts.problems import STATUS, Problem
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry.logs import logger

VERSION = version("memrepo")

_PROPAGATOR = TraceContextTextMapPropagator()
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_SLOW_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)


class Telemetry:
    def __init__(self, service: str) -> None:
        self.service = service
        self.log = logger(service)
        self.registry = CollectorRegistry()
        self._prefix = f"memrepo_{service.replace('-', '_')}"
        exported = self._exported = os.environ.get("OTEL_TRACES_EXPORTER", "otlp") == "otlp" and any(
            os.environ.get(name) for name in ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        )
        self._provider = TracerProvider(
            resource=Resource.create({"service.name": f"memrepo-{service}", "service.version": VERSION}),
            shutdown_on_exit=False,
        )
        if exported:
            self._provider.add_span_processor(BatchSpanProcessor(_exporter()))
        self._tracer = self._provider.get_tracer("memrepo", VERSION)
        self.internal_errors = self.counter("internal_errors", "Errors that the code did not expect. Each is logged.")

    def span(
        self,
        name: str,
        kind: SpanKind = SpanKind.INTERNAL,
        parent: Context | None = None,
        links: Iterable[Link] = (),
        *,
        from_outside: bool = False,
    ) -> AbstractContextManager[Span]:
        """Return a context manager that runs its block in a new span.

        The sampler is asked only where a trace starts or comes `from_outside`. Inside a trace that was not sampled, no
        span is made.
        """
        current = trace.get_current_span(parent)
        above = current.get_span_context()
        if self._exported and (from_outside or not above.is_valid or above.trace_flags.sampled):
            span = self._tracer.start_span(name, parent, kind, links=list(links))
            within = trace.set_span_in_context(span, parent)
            return _recorded(span, within) if span.is_recording() else _Within(span, within)
        if not above.is_valid:
            # With nowhere to send it, a trace still gets the id that ties the logs together.
            span = _unsampled()
            return _Within(span, trace.set_span_in_context(span, parent))
        return nullcontext(current) if parent is None else _Within(current, parent)

    def waited(self, name: str, parent: Context, seconds: float) -> None:
        """Record a span for a wait that has lasted `seconds` and ends now."""
        if self._exported and trace.get_current_span(parent).is_recording():
            self._tracer.start_span(name, parent, start_time=time.time_ns() - int(seconds * 1e9)).end()

    def counter(self, name: str, about: str, *labels: str) -> Counter:
        return Counter(name, about, labels, namespace=self._prefix, registry=self.registry)

    def gauge(self, name: str, about: str, *labels: str) -> Gauge:
        return Gauge(name, about, labels, namespace=self._prefix, registry=self.registry)

    def seconds(self, name: str, about: str, *labels: str, slow: bool = False) -> Histogram:
        buckets = _SLOW_SECONDS if slow else _SECONDS
        return Histogram(name, about, labels, self._prefix, unit="seconds", registry=self.registry, buckets=buckets)

    def close(self) -> None:
        self._provider.shutdown()


def _exporter() -> SpanExporter:
    """Return the exporter for the OTLP protocol that the environment names. Each is slow to import."""
    names = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
    name = next((name for name in names if os.environ.get(name, "").strip()), None)
    protocol = os.environ[name].strip().lower() if name else "http/protobuf"
    if protocol == "grpc":
        # Only git is ever forked. Without this, gRPC prepares for every fork and writes to the log about it.
        os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    if protocol != "http/protobuf":
        raise CannotStart(f"{name} names a protocol that is not supported. Set it to 'grpc' or 'http/protobuf'.")
    from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

    return over_http.OTLPSpanExporter()


class _Within:
    """Makes a context current without recording anything, and more cheaply than a generator would."""

    def __init__(self, span: Span, within: Context) -> None:
        self._span = span
        self._within = within

    def __enter__(self) -> Span:
        self._token = context.attach(self._within)
        return self._span

    def __exit__(self, *_: object) -> None:
        context.detach(self._token)


@contextmanager
def _recorded(span: Span, within: Context) -> Iterator[Span]:
    """Run a block in a recorded span. A failure is recorded by its code or type, since its text may quote a note."""
    token = context.attach(within)
    try:
        yield span
    except Exception as error:
        span.set_attribute("error.type", error.code if isinstance(error, Problem) else type(error).__qualname__)
        if not isinstance(error, Problem) or STATUS[error.code] >= 500:
            span.set_status(StatusCode.ERROR)
        raise
    finally:
        context.detach(token)
        span.end()


def _unsampled() -> Span:
    return NonRecordingSpan(SpanContext(getrandbits(128) | 1, getrandbits(64) | 1, False))


def untraced() -> Context:
    """Return a parent context under which no service records a span."""
    return trace.set_span_in_context(_unsampled())


def trace_headers(of: Context | None = None) -> dict[str, str]:
    """Return the headers that carry the current trace, or the given one, to another service."""
    headers: dict[str, str] = {}
    _PROPAGATOR.inject(headers, of)
    return headers


def traceparent() -> str | None:
    """Return the current span as a W3C `traceparent`, to be stored with an event."""
    at = trace.get_current_span().get_span_context()
    return f"00-{at.trace_id:032x}-{at.span_id:016x}-{at.trace_flags:02x}" if at.is_valid else None


def trace_in(headers: Mapping[str, str]) -> Context:
    """Return the trace context that a message's headers carry."""
    return _PROPAGATOR.extract(headers) if headers else Context()
