"""Measures how much of what is asked for a search finds, and how much of what a task needs is recalled."""
