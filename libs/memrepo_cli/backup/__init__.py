"""Backups: their layout on disk, taking one, and restoring one."""
