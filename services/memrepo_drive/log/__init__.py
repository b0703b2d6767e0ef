"""A drive's durable log in JetStream, the formats stored in it, and the relay that publishes its events.

Start at `log.py`.
"""
