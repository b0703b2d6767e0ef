"""The `memrepo` command. It alone starts services."""
