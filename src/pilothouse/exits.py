"""What our exit status tells a script or a service manager. Wrong usage is click's 2."""

FAILED = 1
NOT_FOUND = 3
REFUSED = 4
NO_GATEWAY = 5
NEEDS_OPERATOR = 6
TIMED_OUT = 124
"""As from the `timeout` command."""

INTERRUPTED = 130

REFUSED_FOR_GOOD = 78
"""To start again would end the same way, until someone acts. It is BSD's `EX_CONFIG`."""

UNDER_LAUNCHD = "PILOTHOUSE_UNDER_LAUNCHD"
"""A variable that our launchd agent sets."""


def for_launchd(status: int) -> int:
    """launchd can spare only status 0 a restart, so that is kept for a refusal for good."""
    return 0 if status == REFUSED_FOR_GOOD else status or FAILED
