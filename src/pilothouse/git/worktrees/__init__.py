"""The worktrees of chats."""
