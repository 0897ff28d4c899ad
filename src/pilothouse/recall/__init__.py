"""Tools with which an agent searches and reads past sessions, through the gateway."""
