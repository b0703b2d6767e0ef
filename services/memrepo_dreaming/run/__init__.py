"""Runs a dream: gathers its inputs, has it planned, and saves the plan."""
