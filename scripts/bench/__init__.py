"""Saves a second in memrepo and in plain git, on the same machine in the same run."""
