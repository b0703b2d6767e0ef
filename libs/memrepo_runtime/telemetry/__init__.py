"""Traces, metrics and logs, none of which may hold a user's text. Start at `telemetry.py`."""
