"""The catalog of all hosts. It knows nothing of Codex."""
