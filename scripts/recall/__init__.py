"""Measures how much of what is asked for a search finds."""
