"""Registers webhooks and delivers events to them, at least once.

Start at `delivery_worker.py`. `assignment_worker.py` decides which gateway runs that worker for each webhook.
"""

from memrepo_gateway.webhooks.allowed_hosts import AllowedHosts
from memrepo_gateway.webhooks.assignment_worker import WebhookAssigner
from memrepo_gateway.webhooks.config import WebhookConfig
from memrepo_gateway.webhooks.store import WebhookStore

__all__ = ["AllowedHosts", "WebhookAssigner", "WebhookConfig", "WebhookStore", "routes"]
