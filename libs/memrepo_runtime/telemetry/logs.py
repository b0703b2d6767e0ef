"""Configures logging: one JSON object a line on stderr (plain text on a terminal), with the current trace's id.

An exception is logged by its type and its stack, never by its message, which may quote a note.
"""

import json
import logging
import sys
import traceback

import structlog
from opentelemetry import trace
from structlog.typing import EventDict, FilteringBoundLogger, Processor, WrappedLogger

# structlog's renderer would make an encoder for each line.
_JSON = json.JSONEncoder(check_circular=False, default=repr)


def configure_logs(level: str) -> None:
    common: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        _trace_id,
        _exception,
    ]
    renderer: Processor = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else _as_json
    structlog.configure(
        processors=[*common, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=[_first_line, *common]))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # This logger quotes a caller's malformed `tracestate` header.
    logging.getLogger("opentelemetry.trace.span").setLevel(logging.ERROR)


def logger(service: str) -> FilteringBoundLogger:
    log: FilteringBoundLogger = structlog.get_logger(service=service)
    return log


def _as_json(_: WrappedLogger, __: str, event: EventDict) -> str:
    return _JSON.encode(event)


def _trace_id(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    context = trace.get_current_span().get_span_context()
    if context.is_valid:
        event.setdefault("trace_id", trace.format_trace_id(context.trace_id))
    return event


def _first_line(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Keep only a library's first line. asyncio goes on with the repr of a task or a result, which may quote a note."""
    event["event"] = str(event["event"]).partition("\n")[0]
    return event


def _exception(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    info = event.pop("exc_info", None)
    error = (
        info if isinstance(info, BaseException) else info[1] if isinstance(info, tuple) else info and sys.exception()
    )
    if error:
        event["error"] = type(error).__qualname__
        event["stack"] = [f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)]
    return event
