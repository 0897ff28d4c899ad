"""Slash commands: one table, its grammar, and what each command does."""
