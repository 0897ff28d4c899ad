"""One module for each command, named as the command is. Only the one asked for is imported."""
