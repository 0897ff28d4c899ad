"""The subcommands of `pilothouse codex`."""
