"""What passes between a host and the process that builds its index."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from pilothouse.agents.records import Records
from pilothouse.protocol.search import IndexProgress


class Order(NamedTuple):
    """Look at these homes now, and catch up with them. Any other is to be forgotten."""

    number: int
    homes: Mapping[str, Records]
    anew: bool = False


class Report(msgspec.Struct):
    order_number: int
    progress: IndexProgress
    was_complete: bool = False
    """The first index has been built, so whatever is left is new."""

    @property
    def is_complete(self) -> bool:
        return self.progress.done == self.progress.total and not self.progress.fault
