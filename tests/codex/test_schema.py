"""Every method and field that we use must be in the schema that this Codex generates."""

import inspect
import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

import pilothouse.agents.codex
from pilothouse.agents.codex.appserver import native
from pilothouse.agents.codex.appserver.api import Codex, ThreadSetup, TurnOptions
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from tests.kit.codex import CODEX, environment

POLICY = ThreadPolicy("workspace-write", "on-request")
OPTIONS = TurnOptions(native.Loaded(None, "m", "p", "low"), "m", "low", fast=True, plan=True)
ARGUMENTS = {"policy": POLICY, "options": OPTIONS, "setup": ThreadSetup("/", POLICY)}
ARGUMENTS |= {"inputs": [], "items": [], "tools": []}
# A page's cursors are only on those that can be paged so.
NOT_ON_EVERY_PAGE = {"nextCursor", "backwardsCursor"}
# Codex passes on more of config.toml than its schema lists. The tests of the policy rely on these.
NOT_IN_THE_SCHEMA = {
    f"config/read result.config.{key}" for key in ("default_permissions", "permissions", "projects")
}

# What we read of the messages that Codex starts, which come as plain objects.
READ = {
    "item/started": ["threadId", "turnId", "item"],
    "item/completed": ["threadId", "turnId", "item"],
    "item/agentMessage/delta": ["turnId", "itemId", "delta"],
    "item/commandExecution/outputDelta": ["turnId", "itemId", "delta"],
    "item/plan/delta": ["turnId", "itemId", "delta"],
    "item/reasoning/summaryTextDelta": ["turnId", "itemId", "delta"],
    "item/reasoning/summaryPartAdded": ["itemId", "summaryIndex"],
    "turn/started": ["threadId", "turn"],
    "turn/completed": ["threadId", "turn"],
    "turn/plan/updated": ["turnId", "plan", "explanation"],
    "thread/closed": ["threadId"],
    "thread/deleted": ["threadId"],
    "thread/goal/updated": ["threadId", "goal"],
    "thread/goal/cleared": ["threadId"],
    "thread/status/changed": ["threadId", "status"],
    "thread/tokenUsage/updated": ["tokenUsage"],
    "model/rerouted": ["toModel"],
    "serverRequest/resolved": ["threadId", "requestId"],
    "item/commandExecution/requestApproval": ["command", "cwd", "reason", "networkApprovalContext"],
    "item/fileChange/requestApproval": ["itemId", "grantRoot", "reason"],
    "item/permissions/requestApproval": ["permissions", "cwd"],
    "item/tool/requestUserInput": ["questions"],
    "item/tool/call": ["threadId", "turnId", "tool", "arguments"],
    "mcpServer/elicitation/request": ["serverName", "message", "requestedSchema"],
}


class Schema:
    def __init__(self, folder):
        self.types, self.messages = {}, {}
        for path in folder.rglob("*.json"):
            document = json.loads(path.read_text())
            self.types |= document.get("definitions", {}) | {path.stem: document}
        for kind in ("ClientRequest", "ServerRequest", "ServerNotification"):
            for message in self.types[kind]["oneOf"]:
                fields = message["properties"]
                self.messages[fields["method"]["enum"][0]] = fields.get("params", {})

    def variants(self, node):
        if isinstance(node, dict):
            yield node
            if "$ref" in node:
                yield from self.variants(self.types[node["$ref"].rpartition("/")[2]])
            for key in ("oneOf", "anyOf", "allOf"):
                for each in node.get(key, ()):
                    yield from self.variants(each)

    def inside(self, node, *keys):
        found = [each[key] for each in self.variants(node) for key in keys if key in each]
        return {"anyOf": found}

    def field(self, node, name):
        holders = [each.get("properties", {}) for each in self.variants(node)]
        found = [holder[name] for holder in holders if name in holder]
        return {"anyOf": found} if found else None

    def lacks_sent(self, node, value, path):
        is_closed = any("properties" in each for each in self.variants(node))
        for name, inner in value.items() if isinstance(value, dict) and is_closed else ():
            if (found := self.field(node, name)) is None:
                yield f"{path}.{name}"
            else:
                yield from self.lacks_sent(found, inner, f"{path}.{name}")

    def lacks_read(self, node, kind, path):
        match kind:
            case msgspec.inspect.StructType(fields=fields):
                for field in fields:
                    if found := self.field(node, name := field.encode_name):
                        yield from self.lacks_read(found, field.type, f"{path}.{name}")
                    elif name not in NOT_ON_EVERY_PAGE:
                        yield f"{path}.{name}"
            case msgspec.inspect.UnionType(types=types):
                for each in types:
                    yield from self.lacks_read(node, each, path)
            case (
                msgspec.inspect.ListType(item_type=inner)
                | msgspec.inspect.DictType(value_type=inner)
            ):
                yield from self.lacks_read(
                    self.inside(node, "items", "additionalProperties"), inner, path
                )

    def response_to(self, method):
        names = re.findall(r"(\w+)Params", json.dumps(self.messages[method]))
        return self.types[f"{next(iter(names), 'GetAccountRateLimits')}Response"]


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    command = [CODEX, "app-server", "generate-json-schema", "--experimental", "--out", folder]
    subprocess.run(command, env=environment(folder), check=True, capture_output=True)
    return Schema(folder)


class Recorder:
    def __init__(self):
        self.calls = []

    async def call(self, method, params, result, more_seconds=0):
        self.calls.append((method, params, result))
        raise LookupError


async def test_every_call_sends_and_reads_only_what_the_schema_has(schema):
    recorder = Recorder()
    codex = Codex(recorder, "", "", Path(), None)
    calls = inspect.getmembers(codex, inspect.iscoroutinefunction)
    for call in (call for name, call in calls if not name.startswith("_")):
        with suppress(LookupError):
            await call(
                **{name: ARGUMENTS.get(name, 1) for name in inspect.signature(call).parameters}
            )

    assert len(recorder.calls) == len(calls) - 1
    assert {method for method, _, _ in recorder.calls} <= schema.messages.keys()
    missing = []
    for method, params, result in recorder.calls:
        missing += schema.lacks_sent(schema.messages[method], params, method)
        kind = msgspec.inspect.type_info(result)
        missing += schema.lacks_read(schema.response_to(method), kind, f"{method} result")
    assert set(missing) <= NOT_IN_THE_SCHEMA


def test_every_message_that_we_wait_for_is_in_the_schema(schema):
    sources = Path(pilothouse.agents.codex.__file__).parent.glob("[dh]*/*.py")
    named = {
        method
        for source in sources
        for method in re.findall(r'"([a-z][A-Za-z]+(?:/[a-z][A-Za-z]+)+)"', source.read_text())
    }

    assert (
        named - {"application/json", "tools/call", "tools/list"} == READ.keys()
    )  # Those are MCP's.
    read = [(method, name) for method, names in READ.items() for name in names]
    assert [(m, name) for m, name in read if not schema.field(schema.messages[m], name)] == []
