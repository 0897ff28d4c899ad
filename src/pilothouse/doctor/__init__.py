"""Checking an installation, and moving an old configuration to the new shape."""
