"""The ways in which a push fails for good. A message names the service, never the endpoint."""

from pilothouse.errors import PilothouseError


class RejectedError(PilothouseError):
    """To send the same again would not help."""


class GoneError(RejectedError):
    """The subscription has ended."""
