"""The commands that look after a gateway or a node."""
