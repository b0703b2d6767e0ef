"""Credentials and sessions, with no web framework."""
