"""The policy service: decides who has memory."""
