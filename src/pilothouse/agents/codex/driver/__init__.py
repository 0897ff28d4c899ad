"""Running turns in a Codex home, and changing its threads."""
