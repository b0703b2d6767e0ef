"""Registers webhooks and delivers events to them, at least once.

Start at `delivery_worker.py`. `assignment_worker.py` decides which gateway runs that worker for each webhook.
"""
