"""Find, read, safely branch and archive your Codex threads.

The names in `__all__` are the public Python API. Every module and every other name is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pilothouse.version import __version__

if TYPE_CHECKING:
    from pilothouse.client.client import Client, Update
    from pilothouse.errors import ConnectionFailedError, PilothouseError, Reason, RefusedError
    from pilothouse.protocol.audit import AuditEntries, AuditEntry
    from pilothouse.protocol.catalog import (
        Activity,
        Cause,
        Descendant,
        ExportFormat,
        ExportPart,
        Host,
        HostError,
        Item,
        Row,
        Transcript,
        Turn,
        Usage,
        UsageLimit,
        Why,
    )
    from pilothouse.protocol.chat import (
        Chat,
        Chats,
        Completion,
        Content,
        History,
        Image,
        ItemUpdate,
        Message,
        Model,
        Models,
        Queued,
        Released,
        Role,
        RunUpdate,
        Sent,
        SlashCommand,
        TokenUse,
    )
    from pilothouse.protocol.devices import Device, Invitation
    from pilothouse.protocol.nodes import Node, NodeInvitation, PairRequest
    from pilothouse.protocol.requests import (
        Approval,
        ApprovalRequest,
        Away,
        Decision,
        FileChange,
        Question,
        QuestionField,
        QuestionOption,
        QuestionRequest,
        Settled,
    )
    from pilothouse.protocol.scopes import Scope

__all__ = [
    "Activity",
    "Approval",
    "ApprovalRequest",
    "AuditEntries",
    "AuditEntry",
    "Away",
    "Cause",
    "Chat",
    "Chats",
    "Client",
    "Completion",
    "ConnectionFailedError",
    "Content",
    "Decision",
    "Descendant",
    "Device",
    "ExportFormat",
    "ExportPart",
    "FileChange",
    "History",
    "Host",
    "HostError",
    "Image",
    "Invitation",
    "Item",
    "ItemUpdate",
    "Message",
    "Model",
    "Models",
    "Node",
    "NodeInvitation",
    "PairRequest",
    "PilothouseError",
    "Question",
    "QuestionField",
    "QuestionOption",
    "QuestionRequest",
    "Queued",
    "Reason",
    "RefusedError",
    "Released",
    "Role",
    "Row",
    "RunUpdate",
    "Scope",
    "Sent",
    "Settled",
    "SlashCommand",
    "TokenUse",
    "Transcript",
    "Turn",
    "Update",
    "Usage",
    "UsageLimit",
    "Why",
    "__version__",
]

_HOMES = (
    "errors",
    "protocol.audit",
    "protocol.catalog",
    "protocol.chat",
    "protocol.devices",
    "protocol.nodes",
    "protocol.requests",
    "protocol.scopes",
    "client.client",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, so that a command pays only for what it needs."""
        for home in _HOMES if name in __all__ else ():
            if hasattr(module := import_module(f"pilothouse.{home}"), name):
                return getattr(module, name)
        raise AttributeError(f"module 'pilothouse' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
