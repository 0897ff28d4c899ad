"""Listing and reading a Codex home. Nothing here changes or resumes a thread."""
