"""Writing to a terminal, and asking at one."""
