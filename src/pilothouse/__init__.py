"""Find, read, safely branch and archive your Codex threads.

The names in `__all__` are the public Python API. Every module and every other name is private.
They are listed in `__init__.pyi` and imported on first use, so a command pays only for its own.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
