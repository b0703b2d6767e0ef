"""The policy service: who has memory, who may use which drive, and the audit log of both.

Start at `rules.py` for the rules, and at `handlers.py` for the requests.
"""
