"""What all routes share: authentication, limits, errors, telemetry and the drive client. Start with `request.py`."""

from memrepo_gateway.http.container import Container, HttpSettings
from memrepo_gateway.http.drive_client import DriveClient
from memrepo_gateway.http.drive_limiter import DriveLimiter
from memrepo_gateway.http.files import file_response, receive_file
from memrepo_gateway.http.heavy_work import HeavyWork
from memrepo_gateway.http.middleware import TelemetryMiddleware, as_problem
from memrepo_gateway.http.openapi import DOCUMENTED
from memrepo_gateway.http.problems import respond
from memrepo_gateway.http.request import (
    MAX_PAGE,
    ApiRequest,
    Cursor,
    Decoded,
    Id,
    Limit,
    bearer_of,
    gateway_of,
    operation_id,
    read_body,
    router,
)

__all__ = [
    "DOCUMENTED",
    "MAX_PAGE",
    "ApiRequest",
    "Container",
    "Cursor",
    "Decoded",
    "DriveClient",
    "DriveLimiter",
    "HeavyWork",
    "HttpSettings",
    "Id",
    "Limit",
    "TelemetryMiddleware",
    "as_problem",
    "bearer_of",
    "file_response",
    "gateway_of",
    "openapi",
    "operation_id",
    "problems",
    "read_body",
    "receive_file",
    "respond",
    "router",
]
