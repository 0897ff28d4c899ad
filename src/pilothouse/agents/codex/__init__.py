"""Codex, through its App Server."""
