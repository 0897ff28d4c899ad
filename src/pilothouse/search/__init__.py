"""Searching everything that the agents on one host have stored, and counting their tokens."""
