"""Committing, merging and pushing what a chat has done."""
