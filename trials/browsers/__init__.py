"""Driving browsers other than Chromium."""
