"""Running a gateway or a node until it is stopped."""
