"""The configuration file: its schema, reading it, watching it and adding to it."""
