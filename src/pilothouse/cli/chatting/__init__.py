"""Starting a chat, and showing its turns."""
