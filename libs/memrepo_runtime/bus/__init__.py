"""How services talk over NATS: requests, notifications, job queues and the event log. Start at `bus.py`."""
