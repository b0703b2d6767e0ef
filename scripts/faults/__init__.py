"""Saves, forgets and reads on a cluster while its parts fail, and checks what was answered."""
