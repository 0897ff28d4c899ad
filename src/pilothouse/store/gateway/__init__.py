"""The tables that only a gateway fills."""
