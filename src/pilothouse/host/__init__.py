"""The two interfaces through which the gateway reaches a machine, and their plain data."""
