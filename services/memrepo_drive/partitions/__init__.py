"""Decides which instance of the service answers for which drives. Start at `leases.py`."""
