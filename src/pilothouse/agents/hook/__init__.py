"""Approvals of sessions that run in a terminal: what the hooks of all agents share."""
