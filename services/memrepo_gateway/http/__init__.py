"""What all HTTP routes share: authentication, limits, errors and telemetry. Start with `request.py`."""
