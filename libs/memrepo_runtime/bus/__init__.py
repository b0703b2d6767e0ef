"""How services talk over NATS: requests, notifications, job queues and the event log. Start at `bus.py`."""

from memrepo_runtime.bus.asyncapi import BusDocument, describe_service
from memrepo_runtime.bus.bus import Bus, Stop
from memrepo_runtime.bus.event_log import CHECKPOINTS, SIZES, STREAM, Checkpoint, EventLog
from memrepo_runtime.bus.jobs import JobWorker, RetryLater
from memrepo_runtime.bus.outbox import Outbox, OutboxRoute
from memrepo_runtime.bus.rpc_server import AskAgain, internal_problem
from memrepo_runtime.bus.staging import FileStaging

__all__ = [
    "CHECKPOINTS",
    "SIZES",
    "STREAM",
    "AskAgain",
    "Bus",
    "BusDocument",
    "Checkpoint",
    "EventLog",
    "FileStaging",
    "JobWorker",
    "Outbox",
    "OutboxRoute",
    "RetryLater",
    "Stop",
    "connection",
    "describe_service",
    "event_log",
    "internal_problem",
]
