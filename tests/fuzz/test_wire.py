"""Frames, logins and every method's parameters."""

import asyncio
import itertools
from contextlib import suppress

import msgspec
import pytest
from hypothesis import event, example
from hypothesis import strategies as st

from pilothouse import RefusedError
from pilothouse.demo.home import ScratchHome
from pilothouse.gateway import dispatch, socket
from pilothouse.protocol import frames, structure
from pilothouse.protocol.device import proves_identity
from pilothouse.protocol.methods import METHODS
from tests.fuzz.mutation import (
    IS_LONG,
    any_mutated,
    assert_sendable,
    fuzz,
    mutated,
    sample_of,
    spliced,
    texts,
    written,
)
from tests.fuzz.test_commands import TYPED
from tests.kit.wire import open_wire

KNOWN = {
    **dict.fromkeys(("sessionKey", "key"), "<chat>"),
    "hostId": "gateway:local",
    "hostIds": ["gateway:local"],
    "threadId": "<thread>",
    "idempotencyKey": "<run>",
    "cwd": "<folder>",
    "text": "@a",
    "limit": 20,
    "offset": 0,
    **dict.fromkeys(("cursor", "cursors", "atTurn", "model", "effort", "itemId", "sourceHomeId")),
}
PARAMS = {name: sample_of(method.request, **KNOWN) for name, method in METHODS.items()}
# These would change this machine's own Tailscale, and visit made-up addresses.
HARMLESS = {name: params for name, params in PARAMS.items() if not name.startswith("phone.")}
TOOL_ARGUMENTS = [
    ("codex_endpoint_probe", {}),
    ("codex_sessions_list", {"include_stored": True, "max_stored_sessions": 5}),
    ("codex_session_read", {"thread_id": "<thread>", "include_turns": True}),
    ("codex_session_send", {"thread_id": "<thread>", "text": "More", "mode": "auto"}),
    ("codex_session_interrupt", {"thread_id": "<thread>", "turn_id": "a"}),
    ("codex_threads", {"action": "list", "cursor": "", "limit": 5, "search": "a"}),
    ("codex_threads", {"action": "rename", "thread_id": "<thread>", "name": "New"}),
]
LOGIN = {"type": "req", "id": "1", "method": "connect", "params": sample_of(frames.Connect)}


def frame_of(method, params):
    return written({"type": "req", "id": "1", "method": method, "params": params})


def assert_clear(refusal):
    assert str(refusal).strip()
    assert len(str(refusal)) < 1000
    assert_sendable(frames.Failure.of(refusal), frames.Failure)


@fuzz(
    mutated(LOGIN).map(written)
    | spliced(written(LOGIN), st.text(max_size=5))
    | any_mutated(PARAMS).map(lambda call: frame_of(*call)),
    share=3,
)
@example(frame_of("tools.invoke", {"name": "codex_threads", "args": {"a": "<900 objects>"}}))
def test_a_frame_gives_its_parameters_or_a_clear_refusal(text):
    try:
        request = frames.decode_request(text)
        if request.method in PARAMS:
            assert_sendable(
                dispatch._parsed(request.method, METHODS[request.method].request, request.params)
            )
        elif (login := socket._connect_params(request)).device:
            assert not proves_identity(login, login.device, frames.Challenge("abcd", 1))
    except RefusedError as refusal:
        assert_clear(refusal)
        assert_sendable(frames.Response(socket._id_in(text), False), frames.Response)


@st.composite
def with_odd_text(draw):
    """Most mutations end at the check of types. These calls get past it, to their method."""
    method, name = draw(st.sampled_from(TEXT_FIELDS))
    return method, PARAMS[method] | {name: draw(texts)}


TEXT_FIELDS = [
    (method, name)
    for method, params in HARMLESS.items()
    for name, value in params.items()
    if isinstance(value, str | None)
]
CALLS = [
    any_mutated(HARMLESS),
    with_odd_text(),
    any_mutated(dict(enumerate(given for _, given in TOOL_ARGUMENTS))).map(
        lambda tool: ("tools.invoke", {"name": TOOL_ARGUMENTS[tool[0]][0], "args": tool[1]})
    ),
    TYPED.map(
        lambda text: ("chat.send", PARAMS["chat.send"] | {"message": text, "attachments": []})
    ),
]


@pytest.fixture
async def call(gateway, source, project, model):
    """Call a real gateway over one connection, with real things in the place of their names."""
    gateway.configure(supervision={"allowRawTranscripts": True, "allowWriteControls": True})
    ScratchHome(gateway.agent_home, model.url)  # For ordinary chats.
    client, runs = await gateway.start(), itertools.count()
    real = {"<thread>": source.id, "<folder>": str(project), "<chat>": "none yet"}

    async def call(method, params):
        with suppress(RefusedError):
            await client.call("chat.abort", {"sessionKey": real["<chat>"]})
        try:
            await client.call("sessions.get", {"key": real["<chat>"]})
        except RefusedError:
            real["<chat>"] = (await client.call("sessions.create", {"cwd": str(project)}))["key"]
        text = frame_of(method, params).replace("<run>", f"run-{next(runs)}")
        for name, value in real.items():
            text = text.replace(name, value)
        since = len(gateway.output)
        await wire.socket.send(text)
        async with asyncio.timeout(20):
            response = await wire.response()
        wire.events.clear()
        return response, gateway.output[since:]

    async with open_wire(gateway, ["operator.admin"], max_queue=None) as wire:
        yield call


@pytest.mark.skipif(not IS_LONG, reason="It needs --hypothesis-profile long.")
@pytest.mark.timeout(900)
@fuzz(st.sampled_from(CALLS).flatmap(lambda calls: calls), share=2)
async def test_a_real_gateway_answers_every_call_and_never_fails(call, asked):
    response, log = await call(*asked)
    event("answered" if response["ok"] else response["error"]["details"]["reason"])

    assert "Please report this" not in log
    if not response["ok"]:
        refusal = msgspec.convert(response["error"], frames.Failure).refusal()
        assert refusal.reason not in ("INTERNAL_ERROR", "STORAGE_FAILED", "APP_SERVER_UNAVAILABLE")
        assert len(str(refusal)) < 10_000


@fuzz(st.text('[]{},"\\a', max_size=8), st.integers(-1, 1))
def test_depth_and_values_are_measured_whatever_the_strings_hold(text, over):
    deep = text
    for level in range(structure.MAX_NESTING + over):
        deep = {text: deep} if level % 2 else [text, deep]
    wide = [text, {text: text}, *[0] * (structure.MAX_VALUES - 3 + over)]

    assert structure.is_too_deep(msgspec.json.encode(deep)) == (over > 0)
    assert structure.has_too_many_values(msgspec.json.encode(wide)) == (over > 0)
