"""The routes of the switches and of the audit log, which the policy service holds."""
