"""Finds and masks credentials in text, with no I/O. Start at `scanner.py`; new formats go in `patterns.py`."""
