"""The commands on what chats do to files."""
