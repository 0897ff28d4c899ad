"""The server that operators talk to: HTTP, login and the method table."""
