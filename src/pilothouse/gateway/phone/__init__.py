"""Giving the gateway an HTTPS address that a phone can reach, and the open internet cannot."""
