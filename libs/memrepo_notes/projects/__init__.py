"""Projects: which notes of a drive belong to which project, and what a session in a project may see.

Start at `projects.py`. `ids.py` has the spelling of a project's id.
"""
