"""Other machines: pairing them and their links at the gateway, and a node's own end."""
