"""What a tool has to work with, and the two policies that it must pass."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, TypeAlias

import msgspec

from pilothouse.agents.codex.driver.toolcalls import ToolCaller
from pilothouse.agents.codex.home.threads import TurnReader
from pilothouse.agents.codex.tools.endpoints import ToolEndpoint
from pilothouse.errors import Reason, RefusedError

ThreadId: TypeAlias = Annotated[
    str, msgspec.Meta(min_length=1, max_length=256, description="The thread's whole id.")
]


class Arguments(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Grant(StrEnum):
    """Each is named by its key in the configuration."""

    RAW = "allowRawTranscripts"
    WRITE = "allowWriteControls"


@dataclass(frozen=True)
class Call:
    endpoints: list[ToolEndpoint]
    reader: TurnReader
    granted: frozenset[Grant]
    caller: ToolCaller

    @property
    def raw(self) -> bool:
        return Grant.RAW in self.granted

    def require(self, grant: Grant, action: str) -> None:
        if grant not in self.granted:
            raise RefusedError(
                Reason.POLICY_BLOCKED,
                f"The operator has not allowed tools to {action}. They can, by setting "
                f"supervision.{grant} to true in Pilothouse's configuration.",
                {"setting": f"supervision.{grant}"},
            )
