"""What all routes share: authentication, limits, errors, telemetry and the drive client. Start with `request.py`."""

from memrepo_gateway.http.container import Container, HttpSettings
from memrepo_gateway.http.drive_client import DriveClient
from memrepo_gateway.http.drive_limiter import DriveLimiter
from memrepo_gateway.http.middleware import TelemetryMiddleware, as_problem
from memrepo_gateway.http.problems import DOCUMENTED, respond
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
    "HttpSettings",
    "Id",
    "Limit",
    "TelemetryMiddleware",
    "as_problem",
    "bearer_of",
    "gateway_of",
    "operation_id",
    "problems",
    "read_body",
    "respond",
    "router",
]
