"""The gateway's side of the policy service: the switches and the audit log. Start with `routes.py`."""
