"""The routes that read and write a drive's notes, and the loading of a project's context."""

from memrepo_gateway.drives.projects import checked_project, load_context

__all__ = ["checked_project", "load_context", "routes"]
