"""Approvals of sessions that run in a terminal, through Codex's approval hook."""
