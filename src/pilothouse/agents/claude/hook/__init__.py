"""Permission requests of Claude Code's sessions, through its hook."""
