"""Steps that many tests take."""

import base64
import os
import subprocess
from contextlib import contextmanager

import pytest

from pilothouse import Approval, RefusedError, RunUpdate
from tests.kit.gateway import eventually

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

on_both_hosts = pytest.mark.parametrize("place", ["local", "remote"])


def exhaustive(*values):
    """Give parameters that only `make trials` tries."""
    return [
        pytest.param(*(v if isinstance(v, tuple) else [v]), marks=pytest.mark.exhaustive)
        for v in values
    ]


@contextmanager
def refused(reason, words=None):
    with pytest.raises(RefusedError, match=words) as caught:
        yield caught
    assert caught.value.reason == reason, str(caught.value)


async def indexed_page(client, **query):
    """On a busy machine, indexing even a small home can outlast a list's patience."""

    async def page():
        (host,) = await client.list_threads(**query)
        is_starting = host.error and host.error.code == "APP_SERVER_STARTING"
        return None if is_starting or host.indexing else host

    host = await eventually(page, seconds=60)
    assert host.error is None
    return host


async def rows(client, **query):
    return (await indexed_page(client, **query)).sessions


async def listed(client, **query):
    return [row.thread_id for row in await rows(client, **query)]


async def next_of(updates, kind, **fields):
    async for update in updates:
        if isinstance(update, kind) and all(getattr(update, k) == v for k, v in fields.items()):
            return update
    raise AssertionError


async def ending(updates):
    while not (update := await next_of(updates, RunUpdate)).ends_run:
        pass
    return update


async def say(client, key, message, decision=None):
    """Take a turn, and give the update that ended it. An approval must have been expected."""
    async for update in client.converse(key, message):
        if isinstance(update, Approval):
            assert decision, f"Nobody expected {update}"
            await client.decide(update.id, decision)
    return update


async def hold(client, key, updates, text="So far"):
    """Start a turn that stays open until the model is released."""
    sent = await client.send(key, f"!hold {text}")
    streamed = ""
    while streamed != text:
        streamed += (await next_of(updates, RunUpdate, state="delta")).delta_text
    return sent


async def said(client, key, *roles):
    messages = (await client.history(key, limit=1000)).messages
    return [m.text for m in messages if m.role in (roles or ("user", "assistant"))]


async def found(client, query):
    async def when_indexed():
        hosts = await client.search_threads(query)
        return not any(host.indexing for host in hosts) and [hosts]

    return (await eventually(when_indexed))[0]


async def pages(client, thread_id, link="next_cursor", cursor=None, **query):
    found = []
    while True:
        found.append(await client.read_thread(thread_id, cursor=cursor, **query))
        if not (cursor := getattr(found[-1], link)):
            return found


def texts(found):
    return [item.text for page in found for item in page.items]


def _has_one_provider():
    named = os.environ.get("TEST_CODEX")
    return bool(named) and " 0.167.0" in subprocess.check_output([named, "--version"], text=True)


HAS_ONE_PROVIDER = _has_one_provider()
on_two_providers = pytest.mark.skipif(
    HAS_ONE_PROVIDER, reason="This Codex runs a turn only on its default provider."
)
