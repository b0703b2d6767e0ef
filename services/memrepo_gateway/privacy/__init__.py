"""Exporting, erasing and deleting what is held on a user. Start with `stores/interface.py`."""
