"""The everyday paths, beside the last release on the same home."""

import compileall
import subprocess
import tarfile
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from benchmarks.catalog import LIST, SAMPLES
from benchmarks.figures import Figure, compare
from benchmarks.footprint import START, STARTS, first_page
from benchmarks.rig import Rig, list_page, until_indexed
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway

RELEASE = "afc5c95"


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    released = Gateway(rig.gateway.state.with_name("released"), rig.corpus.home, CODEX)
    released.env["PYTHONPATH"] = str(unpack_release(released.state))

    async def stop_both() -> None:
        await rig.gateway.stop()
        await released.stop()

    try:
        await until_indexed(client := await released.start(), rig.corpus)
        lists = partial(list_page, rig.client), partial(list_page, client)
        yield await compare(f"{LIST}, against the last release", *lists, samples=SAMPLES)
        yield await compare(
            f"{START}, against the last release",
            partial(first_page, rig.gateway),
            partial(first_page, released),
            samples=STARTS,
            goal=0.75,
            before_each=stop_both,
        )
    finally:
        await released.stop()


def unpack_release(beside: Path) -> Path:
    """Give the folder of its source, compiled as an install would leave it."""
    archive, folder = beside.with_name("release.tar"), beside.with_name("release")
    checkout = Path(__file__).parents[1]
    subprocess.run(["git", "archive", "-o", archive, RELEASE, "src"], cwd=checkout, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)
    return folder / "src"
