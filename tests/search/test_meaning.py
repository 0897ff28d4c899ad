"""Search by meaning, with the real default model."""

import os
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from pilothouse.agents.records import Text, Undone
from pilothouse.channels import extras
from pilothouse.errors import PilothouseError
from pilothouse.search.meaning import hub
from pilothouse.search.meaning.messages import Embed, Find
from pilothouse.search.meaning.vectors import FILE_NAME, Vectors
from pilothouse.search.meaning.worker import Worker
from pilothouse.search.query import parse
from tests.kit.gateway import Gateway, eventually
from tests.kit.steps import exhaustive

HUB_VARIABLES = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("HF_", "SSL_CERT_")) or name.upper().endswith("_PROXY")
}
QUERY = "shrink container size"
NEAR, NEARER = "Our Docker image is too large", "Make the Docker container smaller"
FAR = "Translate the checkout form into German"


@pytest.fixture(scope="session")
def model_folder():
    if fault := extras.fault("meaning"):
        pytest.skip(f"The meaning extra {fault}. Install requirements/dev.txt.")
    (folder := Path(sys.prefix, "meaning-model")).mkdir(exist_ok=True)
    try:
        with FileLock(folder / "lock"):
            hub.download(folder)
    except PilothouseError as error:
        pytest.skip(f"The embedding model cannot be had. {error}")
    return folder


@pytest.fixture
def worker(index, model_folder):
    return Worker(index.folder, model_folder, slice_seconds=0)


@pytest.fixture
def added(index, worker):
    def added(text):
        index.catch_up()
        while worker.answer(Embed(index.homes)) is False:
            pass
        results = worker.answer(Find(index.homes, parse(text))).results
        return {result.thread.thread_id: result for result in results}

    return added


def count_vectors(index):
    with closing(Vectors(index.folder)) as stored:
        return {key.split()[1]: len(stored.body(key).sources) for key in stored.heads()}


def test_near_sessions_follow_the_words_obey_filters_and_fold(files, index, added):
    files.add("1 source", FAR, NEARER, cwd="/shop")
    files.add("2 fork", ("prompt", NEARER, True), "Now add tests", forked_from_id="1 source")
    files.add("parent", FAR, cwd="/blog")
    files.add("helper", ("reply", f"{NEAR} \ud800"), parent_id="parent")
    files.add("words", NEARER, ("output", f"{QUERY} {'filler ' * 500}"), days_ago=9000)
    files.add("words fork", ("prompt", NEARER, True), forked_from_id="words")
    files.add("far", FAR, ("command", NEARER), "Yes, go on")

    source, parent = added(QUERY).values()

    assert index.results(QUERY)[0].score > source.score > parent.score > 0
    assert (source.matches, [each.thread_id for each in source.folded]) == (0, ["2 fork"])
    assert [(hit.item_id, hit.snippet) for hit in source.hits] == [("item-2", NEARER)]
    assert [(hit.kind, hit.thread_id) for hit in parent.hits] == [("reply", "helper")]
    assert list(added(f"project:blog {QUERY}")) == list(added(f"in:reply {QUERY}")) == ["parent"]
    for precise in (
        f'"{QUERY}"',
        'shrink "container"',
        "container_size",
        "shrink",
        "in:output big",
    ):
        assert added(precise) == {}, precise
    assert "1 source" in added("shrinking")


def test_the_newest_is_embedded_first_and_what_is_gone_goes_even_without_a_model(
    files, index, worker, added, tmp_path
):
    def reply(text):
        place = str(len(files.threads["new"]))
        files.add("new", Text("reply", text, "turn", place, 0, place))

    files.add("old", NEAR, days_ago=9)
    files.add("new", FAR, NEARER)
    reply("I will look at the Dockerfile")
    reply("The form is translated")
    index.catch_up()
    assert worker.answer(Embed(index.homes)) is False
    assert count_vectors(index) == {"new": 1}
    assert worker.answer(Find(index.homes, parse(QUERY)))[2:] == (0, 2)
    assert list(added(QUERY)) == ["new", "old"]
    assert count_vectors(index) == {"new": 3, "old": 1}

    del files.threads["old"]
    files.add("new", Undone(["turn-2"]))
    index.catch_up()
    assert worker.answer(Find(index.homes, parse(QUERY))).results == []
    assert "has no model" in Worker(index.folder, tmp_path).answer(Embed(index.homes)).cause
    assert (count_vectors(index), added(QUERY)) == ({"new": 2}, {})

    files.named["new"] = NEAR
    (index.folder / FILE_NAME).write_bytes(b"damaged" * 1000)
    assert "damaged" in worker.answer(Embed(index.homes)).cause
    assert added(QUERY)["new"].hits[0].kind == "title"


@pytest.mark.usefixtures("model_folder")
@pytest.mark.parametrize("place", ["local", *exhaustive("remote")])
async def test_it_is_turned_on_by_consent_and_off_without_trace(gateway, store, tmp_path):
    async def search(text=QUERY, **options):
        (host,) = await client.search_threads(text, host_id=gateway.host_id, **options)
        assert host.error is None
        return host

    async def ids():
        return [row.thread_id for row in (await search()).sessions]

    async def finds(*threads):
        return await ids() == [each.id for each in threads]

    def meaning(*arguments):
        return Gateway.cli(gateway, "meaning", *arguments, **HUB_VARIABLES)  # On a node too.

    def workers():
        with suppress(psutil.NoSuchProcess):
            return [p for p in gateway.descendants() if "meaning.worker" in " ".join(p.cmdline())]

    def files():
        return [*gateway.state.glob("model"), *gateway.state.glob(f"search/*/{FILE_NAME}*")]

    near, nearer, words, _ = map(store, (NEAR, NEARER, QUERY, FAR))
    gateway.configure(sessionCatalog={"contentSearch": True})
    client = await gateway.start()
    await eventually(lambda: finds(words), seconds=60)
    unasked = await meaning("on")
    assert (unasked.status, files(), workers()) == (1, [], [])
    assert all(words in unasked.err for words in (hub.NAME, "24 MB", "https://", "add --yes"))

    assert (await meaning("on", "--yes")).status == 0
    await eventually(lambda: finds(words, nearer, near), seconds=60)
    pages = [await search(limit=1)]
    while cursor := pages[-1].next_cursor:
        pages.append(await search(limit=1, cursor=cursor))
    assert [row.thread_id for page in pages for row in page.sessions] == await ids()
    (hit,) = pages[1].sessions[0].hits
    assert await client.list_matches(nearer.id, QUERY, host_id=gateway.host_id) == [hit]
    page = await client.read_thread(nearer.id, at=hit)
    assert [item.text for item in page.items if item.id == page.match_id] == [NEARER]
    assert (await gateway.cli("find", QUERY)).out.count("by meaning") == 2
    assert files()[1].stat().st_mode & 0o077 == 0
    if sys.platform == "linux":
        assert "onnx" not in str(psutil.Process(gateway.process.pid).memory_maps())
    assert not (tmp_path / ".cache" / "Microsoft").exists(), "ONNX Runtime's telemetry is on."

    await gateway.reconfigure(sessionCatalog={"meaning": True, "meaningModel": str(tmp_path)})
    await gateway.printed("has no model")
    assert "by words alone" in (await search()).notice
    assert await finds(words)

    assert (await meaning("off")).status == 0
    await eventually(lambda: files() == workers() == [])
    assert (await search()).notice is None


@pytest.mark.exhaustive
async def test_the_command_names_each_fault_and_takes_a_folder(gateway, model_folder, tmp_path):
    async def refusal(*arguments, **env):
        outcome = await gateway.cli("meaning", *arguments, **env)
        assert outcome.status == 1
        return outcome.err

    (hiding := tmp_path / "hiding").mkdir()
    (hiding / "sitecustomize.py").write_text("import sys; sys.modules['onnxruntime'] = None")
    assert "install 'pilothouse[meaning]'" in await refusal("on", PYTHONPATH=str(hiding))
    assert "Cannot download" in await refusal("on", "--yes", HF_HUB_OFFLINE="1", PYTHONPATH="")
    assert "has no model" in await refusal("on", "--model", hiding)
    (hiding / "tokenizer.json").write_bytes((model_folder / "tokenizer.json").read_bytes())
    (hiding / "model.onnx").write_text("damaged")
    assert "cannot be loaded" in await refusal("on", "--model", hiding)
    assert (await gateway.cli("meaning", "status", "--json")).json == {"on": False}

    assert (await gateway.cli("meaning", "on", "--model", model_folder)).status == 0
    status = (await gateway.cli("meaning", "status", "--json")).json
    assert (status["model"], status["fault"]) == (str(model_folder), None)
    await gateway.cli("meaning", "off")
    assert "meaning" not in gateway.config_file.read_text().replace(str(tmp_path), "")
    assert (model_folder / "tokenizer.json").exists()
    gateway.configure(sessionCatalog={"contentSearch": False})
    assert "contentSearch" in await refusal("on", "--yes")
