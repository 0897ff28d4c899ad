"""Run this to keep the state folders of a gateway and its node, in today's stored format.

They are left by a kill in the middle of work. The Codex homes are left out, as their format is
Codex's own. The tokens and the node's key are made here, and open nothing else.
"""

import asyncio
import json
import shutil
import sqlite3
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from types import SimpleNamespace

from pilothouse import Approval, Image
from pilothouse.demo.home import Exchange, ScratchHome
from pilothouse.demo.model import ScriptedModel
from pilothouse.store.migrations import MIGRATIONS
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway
from tests.kit.node import Node
from tests.kit.steps import PIXEL, next_of, say
from tests.kit.telegram import TOKEN, Telegram
from tests.kit.wire import open_wire

FORMATS = Path(__file__).with_name("formats")
TELEGRAM_USER = 7

_FILES = ("pilothouse.json5", "token", "node.key", "node.json")
_OF_THIS_MACHINE = ("hostLabel", "label")
_WORDED_WHEN_READ = ("summary", "description")


@asynccontextmanager
async def machines(folder, model_url, kept=None):
    """Give a gateway and a node that have yet to start, new or with the state that was kept."""
    async with AsyncExitStack() as stack:
        telegram = stack.enter_context(Telegram())
        home = ScratchHome(folder / "codex-home", model_url)
        gateway, node = Gateway(folder / "gateway", home.path, CODEX), Node(folder / "n", model_url)
        ScratchHome(gateway.agent_home, model_url)
        bot = {"botToken": TOKEN, "apiRoot": telegram.url, "allowFrom": [TELEGRAM_USER]}
        for name, machine in (("gateway", gateway), ("node", node)):
            stack.push_async_callback(machine.stop)
            del machine.config["plugins"]["entries"]["codex"]["config"]["appServer"]
            if kept:
                shutil.copytree(kept / name, machine.state, dirs_exist_ok=True)
                machine.config = json.loads(machine.config_file.read_text())
            machine.configure()
        gateway.configure({"channels": {"telegram": bot}})
        yield SimpleNamespace(gateway=gateway, node=node, home=home, telegram=telegram)


async def answers(client):
    """Ask for all that is stored."""
    chats = (await client.call("sessions.list", {"includeHidden": True}))["sessions"]
    found = {"chats": {chat["key"]: {"facts": chat} for chat in chats}}
    for key, chat in found["chats"].items():
        chat["messages"] = (await client.call("chat.history", {"sessionKey": key}))["messages"]
        if chat["facts"].get("queued"):
            chat |= await client.call("chat.queue.list", {"sessionKey": key})
        parts = [part for message in chat["messages"] for part in message["content"]]
        for image_id in filter(None, (part.get("imageId") for part in parts)):
            asked = {"sessionKey": key, "imageId": image_id}
            chat[image_id] = await client.call("chat.image", asked)
    for method in (
        "audit.list",
        "away.list",
        "device.list",
        "node.list",
        "sessions.tags",
        "tidy.list",
    ):
        found[method] = await client.call(method)
    return found


def common(one, other):
    """Give what two values agree on."""
    if isinstance(one, dict) and isinstance(other, dict):
        both = {key: common(one[key], other[key]) for key in one if key in other}
        return {key: value for key, value in both.items() if value is not None}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return [common(*pair) for pair in zip(one, other, strict=True)]
    return one if one == other else None


async def _work(made, project):
    """Use each thing that is stored, and give what a user would have kept in mind."""
    gateway, node, telegram = made.gateway, made.node, made.telegram
    exchanges = [Exchange("Rename the parser", "Renamed it to Reader. ✓")]
    talked, pending, archived = (
        made.home.store(exchanges, cwd=project, at=1_780_000_000 + n, name=f"Thread {n}")
        for n in range(3)
    )
    remote = node.store("Rotate the logs")
    client = await gateway.start()
    await node.join(gateway, client, control=True)
    async with open_wire(gateway) as wire:
        code = (await client.invite_device(name="Phone")).link.rpartition("=")[2]
        device_token = (await wire.log_in(code))["payload"]["auth"]["deviceToken"]
    await client.invite_device(), await client.invite_node(), await client.set_away(True)
    await client.archive_thread(archived.id, confirm_no_other_runner=True)
    await client.hide_chat(await client.continue_thread(pending.id))
    await say(client, await client.continue_thread(remote.id, host_id=node.host_id), "Over there")

    unused = await client.create_chat(cwd="/tmp")
    telegram.say(TELEGRAM_USER, f"/attach {unused}")
    await telegram.next(TELEGRAM_USER, "Attached to")
    ordinary = await client.create_chat(cwd=project)
    await client.rename_chat(ordinary, "Ordinary")
    await client.mark_chat(ordinary, pinned=True, tags=["kept"])
    await say(client, ordinary, "/fast on")
    async for _ in client.converse(ordinary, "Look", images=[Image("image/png", PIXEL)]):
        pass

    branch = await client.continue_thread(talked.id)
    await say(client, branch, "!approve echo always", "allow-always")
    with client.updates(branch) as updates:
        await client.send(branch, "!approve echo cut short")
        await next_of(updates, Approval)
        await client.send(branch, "Queued", images=[Image("image/png", PIXEL)], queue=True)
    await gateway.stop(kill=True)
    await node.stop(kill=True)
    return {"deviceToken": device_token, "nodeId": node.host_id, "unused": unused}


def _keep(state, target):
    target.mkdir(parents=True)
    for name in (name for name in _FILES if (state / name).exists()):
        shutil.copyfile(state / name, target / name)
    with closing(sqlite3.connect(state / "pilothouse.db")) as sql:
        with sql:  # The name of the machine that made it is nobody's business.
            sql.execute("UPDATE host_labels SET label = 'Desk' WHERE host_id = 'gateway:local'")
            sql.execute("UPDATE audit SET host_label = 'Desk' WHERE host_id = 'gateway:local'")
            sql.execute(
                "UPDATE requests SET body = "
                "CAST(json_replace(CAST(body AS TEXT), '$.hostLabel', 'Desk') AS BLOB)"
            )
        sql.execute("VACUUM INTO ?", (str(target / "pilothouse.db"),))


def lasting(value):
    if isinstance(value, dict):
        passing = (*_OF_THIS_MACHINE, *_WORDED_WHEN_READ)
        return {k: lasting(v) for k, v in value.items() if k not in passing}
    return [lasting(each) for each in value] if isinstance(value, list) else value


async def _make(scratch, model_url):
    kept = FORMATS / str(len(MIGRATIONS))
    if kept.exists():
        raise SystemExit(f"{kept} exists. Once released, a format's folder never changes.")
    (project := scratch / "project").mkdir()
    async with machines(scratch / "made", model_url) as made:
        remembered = await _work(made, project)
    _keep(made.gateway.state, kept / "gateway")
    _keep(made.node.state, kept / "node")
    readings = []
    for name in ("once", "again"):  # What differs was made by the recovery, and was not stored.
        async with machines(scratch / name, model_url, kept) as opened:
            readings.append(await answers(await opened.gateway.start()))
    remembered["answers"] = lasting(common(*readings))
    (kept / "remembered.json").write_text(json.dumps(remembered, indent=1) + "\n")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(prefix="kept-", dir="/tmp") as folder,
        ScriptedModel() as model,
    ):
        asyncio.run(_make(Path(folder), model.url))
