"""Pilothouse's speed and memory, beside the same work asked of App Server directly."""
