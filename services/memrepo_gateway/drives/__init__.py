"""The routes that read and write a drive's notes, and the loading of a project's context."""
