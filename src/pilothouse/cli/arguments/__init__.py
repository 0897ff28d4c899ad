"""The options and arguments that many commands share."""
