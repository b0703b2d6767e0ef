"""The session gateway: authenticates callers, opens sessions, and turns HTTP requests into requests on the bus.

Start with `app.py`, which connects everything. Each feature has a folder, with its HTTP routes in `routes.py`.
"""
