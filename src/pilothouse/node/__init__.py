"""Other machines, and the two ends of their link."""
