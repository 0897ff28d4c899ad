"""All that knows Claude Code. We read its files, and never write them or start it."""
