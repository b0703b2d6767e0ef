"""What the gateway does unasked, and for the other services."""
