"""The routes of the switches and of the audit log, which the policy service holds."""

from memrepo_gateway.policy.switches import apply_switch

__all__ = ["apply_switch", "routes"]
