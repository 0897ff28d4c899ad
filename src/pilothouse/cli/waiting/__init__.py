"""What waits for the operator, and waiting for a session."""
