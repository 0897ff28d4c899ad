"""Frames, the handshake, and how a refusal is spelled on the wire."""

from typing import Annotated, Any, Literal

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol import structure
from pilothouse.protocol.shape import KIB, MIB, JsonObject, Shape

PROTOCOL_VERSION = 4
MAX_FRAME_BYTES = 25 * MIB
MAX_FRAME_BYTES_BEFORE_LOGIN = 64 * KIB

_CODES: dict[str, str] = {
    Reason.MISSING_SCOPE: "FORBIDDEN",
    Reason.DEVICE_IDENTITY_REQUIRED: "NOT_PAIRED",
    Reason.PAIRING_REQUIRED: "NOT_PAIRED",
    Reason.RATE_LIMITED: "UNAVAILABLE",
    Reason.APP_SERVER_STARTING: "UNAVAILABLE",
    Reason.APP_SERVER_UNAVAILABLE: "UNAVAILABLE",
    Reason.NODE_OFFLINE: "UNAVAILABLE",
    Reason.NODE_INVOKE_FAILED: "UNAVAILABLE",
    Reason.NODE_ALREADY_CONNECTED: "UNAVAILABLE",
    Reason.STORAGE_FAILED: "UNAVAILABLE",
    Reason.INTERNAL_ERROR: "UNAVAILABLE",
}


_Names = Annotated[list[Annotated[str, msgspec.Meta(max_length=128)]], msgspec.Meta(max_length=256)]


class Failure(Shape):
    code: str
    message: str
    details: JsonObject = {}
    retryable: bool = False

    @classmethod
    def of(cls, refusal: RefusedError) -> "Failure":
        code = _CODES.get(refusal.reason, "INVALID_REQUEST")
        # OpenClaw's clients look for the reason under `code`.
        details = {**refusal.details, "reason": refusal.reason, "code": refusal.reason}
        # A path that is not UTF-8 would make the frame impossible to send.
        message = str(refusal).encode(errors="backslashreplace").decode()
        return cls(code, message, details, retryable=code == "UNAVAILABLE")

    def refusal(self) -> RefusedError:
        # From OpenClaw, `reason` is only a finer word beside the code, such as `not-paired`.
        reason = self.details.get("code") or self.details.get("reason") or self.code
        return RefusedError(reason, self.message, self.details)


class Request(Shape, tag="req"):
    id: Annotated[str, msgspec.Meta(max_length=256)] | int
    method: Annotated[str, msgspec.Meta(max_length=256)]
    params: Any = None


class Identified(Shape):
    """Reads a frame's id, and builds nothing of the rest."""

    id: str | int


class Response(Shape, tag="res"):
    id: str | int
    ok: bool
    payload: Any = None
    error: Failure | None = None


class Event(Shape, tag="event"):
    event: str
    payload: Any = None


class Challenge(Shape):
    nonce: str
    ts: int


class ClientInfo(Shape):
    id: str
    version: str
    platform: str
    mode: str
    display_name: str = ""
    device_family: str = ""


class Credentials(Shape):
    token: str = ""
    device_token: str = ""
    bootstrap_token: str = ""

    @property
    def presented(self) -> str:
        return self.token or self.device_token or self.bootstrap_token


class DeviceProof(Shape):
    id: str
    public_key: str
    signature: str
    signed_at: int
    nonce: str


class Connect(Shape):
    min_protocol: int
    max_protocol: int
    client: ClientInfo
    role: Literal["operator", "node"] = "operator"
    scopes: list[str] = []
    caps: _Names = []
    commands: _Names = []
    auth: Credentials = msgspec.field(default_factory=Credentials)
    device: DeviceProof | None = None


def decode_request(text: str, *, from_node: bool = False) -> Request:
    _require_modest(text.encode(), from_node=from_node)
    try:
        frame = msgspec.json.decode(text, type=Request | Response | Event)
    except RecursionError:
        raise _too_deep() from None
    except msgspec.DecodeError as error:
        raise _bad_frame(str(error)[:200]) from None
    if not isinstance(frame, Request):
        raise _bad_frame("only the gateway sends responses and events")
    return frame


def _require_modest(frame: bytes, *, from_node: bool) -> None:
    most = structure.MAX_NODE_VALUES if from_node else structure.MAX_VALUES
    if structure.has_too_many_values(frame, most):
        raise _bad_frame(f"it has over {most:,} values")
    # A node relays what Codex wrote, whose depth is measured piece by piece where it is used.
    if not from_node and structure.is_too_deep(frame):
        raise _too_deep()


def _too_deep() -> RefusedError:
    return _bad_frame(f"it is nested more than {structure.MAX_NESTING} levels deep")


def _bad_frame(cause: str) -> RefusedError:
    return RefusedError(
        Reason.BAD_FRAME,
        f'That frame is not a request ({cause}). Send {{"type":"req","id","method","params"}}.',
    )
