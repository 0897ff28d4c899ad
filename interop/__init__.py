"""Tests against the real OpenClaw. `make interop` runs them."""
