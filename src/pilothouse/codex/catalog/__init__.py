"""Listing and reading threads, without ever loading one."""
