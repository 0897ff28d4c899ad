"""Copying a state folder, and putting a copy back."""
