"""The note format: parse, change, merge and diff. Pure and lossless; nothing here does I/O."""
