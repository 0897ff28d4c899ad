"""SQLite, its migrations and every query."""
