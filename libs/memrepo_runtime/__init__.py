"""What every service runs on: the bus, storage, telemetry, the secret scanner, settings and probes.

It knows nothing of notes. Start at `bus/bus.py`.
"""
