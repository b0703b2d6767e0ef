"""Sends the client's HTTP requests: encoding, retries, and blocking or asyncio I/O. Start at `connection.py`."""

__all__ = ["codec", "connection", "io", "sync_async"]
