"""One prompt that is tried several ways: starting them, comparing them, and keeping one."""
