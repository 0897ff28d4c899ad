"""Searching inside sessions, beside agentsview and ripgrep."""
