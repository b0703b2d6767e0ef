"""A dream's plan, the checks on every action, and the jobs that need no model. It does no I/O."""
