"""Starting a chat from nothing: an ordinary one, or a supervised one in the user's own home."""

from contextlib import suppress
from pathlib import PurePath

from pilothouse.config import switches
from pilothouse.errors import RefusedError
from pilothouse.protocol.journal import ChatOpened, notice
from pilothouse.protocol.methods.operations import Create
from pilothouse.protocol.refusals import model_locked
from pilothouse.runner import models
from pilothouse.runner.context import NAME_ANOTHER, Harness, require_folder
from pilothouse.store.host.binding import Binding, Ceiling, Choices, new_key


async def create(harness: Harness, wanted: Create) -> str:
    """Unless a model has to be checked, this does not start the agent's Codex."""
    config, supervised = harness.config.current, wanted.supervised
    switches.require(
        (switches.supervision_refusal if supervised else switches.plugin_refusal)(config)
    )
    if supervised and wanted.model:
        raise model_locked("be given a model")
    if not wanted.cwd:
        harness.state.workspace.mkdir(parents=True, exist_ok=True)
    cwd = require_folder(wanted.cwd or str(models.default_folder(harness)), NAME_ANOTHER)
    choices = Choices(model=wanted.model and await models.chosen(harness, wanted.model))
    ceiling = Ceiling()
    with suppress(RefusedError):  # The first turn insists on reading it.
        ceiling = (await harness.restrictions(cwd, supervised=supervised)).ceiling
    binding = Binding(
        chat_key=new_key(),
        supervised=supervised,
        connection=(await harness.supervision.connect()).identity if supervised else None,
        cwd=cwd,
        permissions=harness.rules.permissions(cwd, choices, ceiling),
        ceiling=ceiling,
        choices=choices,
        model=None if supervised else choices.model or models.primary(config),
    )
    narrowed = harness.rules.why_read_only(cwd, ceiling)
    notices = [notice(narrowed).message] if narrowed else []
    title = f"New chat in {PurePath(cwd).name or cwd}" if wanted.cwd else "New chat"
    await harness.bindings.create(binding, ChatOpened(title, binding.facts, notices))
    return binding.chat_key
