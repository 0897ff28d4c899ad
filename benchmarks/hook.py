"""What the approval hook costs a terminal, and completing a file's name."""

import asyncio
import sys
from collections.abc import AsyncIterator
from statistics import median
from time import perf_counter

from benchmarks.figures import Figure, compare
from benchmarks.rig import Rig
from pilothouse import Approval
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import ScriptedModel
from tests.hook.steps import install_hook, request, run_hook
from tests.kit.codex import CODEX, OtherCodex
from tests.kit.gateway import Gateway
from tests.kit.steps import next_of

SAMPLES = 60
ANSWERS = 15
FOLDERS, FILES_EACH = 60, 50


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    state = rig.gateway.state

    async def bare_python() -> None:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        command = sys.executable, "-c", "import json, socket"
        await (await asyncio.create_subprocess_exec(*command, env={}, **pipes)).communicate()

    for case, folder in {"away off": state, "no gateway": state / "unused"}.items():
        yield await compare(
            f"The hook's process, with {case}",
            lambda folder=folder: run_hook(request(), folder),
            bare_python,
            samples=SAMPLES,
            goal=2,
        )
    yield await _completion(rig)
    yield await _answer(rig)


async def _completion(rig: Rig) -> Figure:
    project = rig.gateway.state.with_name("many-files")
    for package in range(FOLDERS):
        (folder := project / f"package_{package}").mkdir(parents=True)
        for module in range(FILES_EACH):
            (folder / f"module_{module}.py").touch()
    key = await rig.client.create_chat(cwd=project, home="user")

    names = [f"{package}/mod{module}" for package in range(FOLDERS) for module in (7, 42)]
    our_names, its_names = iter(names), iter(names)

    async def ours() -> None:
        assert await rig.client.complete(key, f"@{next(our_names)}")

    async def codex_alone() -> None:
        found = await rig.codex.call("fuzzyFileSearch", query=next(its_names), roots=[str(project)])
        assert found["files"]

    name = f"Completing a name among {FOLDERS * FILES_EACH:,} files"
    return await compare(name, ours, codex_alone, samples=SAMPLES, goal=1.5)


async def _answer(rig: Rig) -> Figure:
    """In a home of its own, so that no other area meets the hook."""
    folder = rig.gateway.state.with_name("hooked")
    with ScriptedModel() as model:
        home = ScratchHome(folder / "codex-home", model.url)
        gateway = Gateway(folder / "state", home.path, CODEX)
        await install_hook(gateway)
        codex = await OtherCodex.start(home.path)
        try:
            client = await gateway.start()
            await client.set_away(True)
            thread_id, taken = await codex.open(folder), []
            for _ in range(ANSWERS):
                with client.updates() as updates:
                    since = await codex.begin(thread_id, "!approve true")
                    approval = await next_of(updates, Approval)
                began = perf_counter()
                await client.decide(approval.id, "allow-once")
                await codex.hear("hook/completed", since)
                taken.append(perf_counter() - began)
                await codex.hear("turn/completed", since)
        finally:
            await codex.close()
            await gateway.stop()
    detail = f"the slowest of {ANSWERS}; the median is {1000 * median(taken):.0f} ms"
    return Figure("An answer reaches the waiting Codex", max(taken), "s", 1, detail)
