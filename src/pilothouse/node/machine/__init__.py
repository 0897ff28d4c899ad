"""A node's own end: its identity, its uplink, and the commands that it serves."""
