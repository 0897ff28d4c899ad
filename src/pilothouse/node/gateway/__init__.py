"""The gateway's end: pairing, and the hosts that stand for a node."""
