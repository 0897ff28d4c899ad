"""Committing, merging and pushing, in the user's own repository."""
