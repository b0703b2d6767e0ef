"""The drive service: the single writer of each drive, and the reader of its files, history and search."""
