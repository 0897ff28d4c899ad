"""The commands of `pilothouse chats`, but for those on files."""
