"""What every service runs on: the bus, stores, settings, logs, traces and probes. It knows nothing of notes."""
