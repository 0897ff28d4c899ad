"""Searching every host, and showing what was found."""
