"""Reading and writing a drive's notes. Start with `client.py`, which every request for a drive passes."""
