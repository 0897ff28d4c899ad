"""Everything that knows Codex."""
