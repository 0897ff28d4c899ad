"""Branching, running and archiving threads."""
