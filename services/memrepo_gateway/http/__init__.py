"""What all routes share: authentication, limits, errors, telemetry and the drive client. Start with `request.py`."""
