"""The commands of the released docs, spelt as they are there, in an order in which all succeed."""

import json
import shlex

# `NAME = ...` keeps what a command prints, for those after it.
SCRIPT = """
setup
doctor --json
doctor --fix
gateway call health
gateway call tools.invoke --params '{{"name": "codex_sessions_list"}}'
codex sessions
codex sessions --search parser --limit 5 --host local --json
codex sessions --running --json --timeout 60000 --expect-final --url {url} --token {token}
codex find parser --limit 5 --host local --json
codex why {thread} --json
codex show {thread} --limit 5 --full --json
codex export {thread} --format json
codex export {thread} --output {folder}/export.md --force
codex watch {thread} --undo --json
codex continue {thread} --cwd {project} --json
codex discard {thread} --json
branch = codex continue {thread}
chat {thread} "Where were we?"
chat {branch} "Look at this" --image {folder}/pixel.png --run-id {thread}
chat {branch} "/codex help"
chats release {branch}
chat {branch} "Then update the docs" --queue
pending = codex continue {thread} --fresh --at-turn {turn}
chats discard {pending} --json
codex continue {thread} --worktree --json
codex archive {spare} --confirm-no-other-runner --include-descendants --json
codex unarchive {spare} --json
chats new --home user --cwd {project} --json
plain = chats new --home agent --model scripted-1
chats rename {plain} Errands --json
chats hide {plain} --json
chats list --hidden --search Errands --limit 5 --json
chats hide {plain} --undo
chats delete {plain} --yes --json
far = codex continue {remote} --host Server
chat {far} "Over there"
chat --host Server
nodes list
nodes invite
usage --host Server --json
away on --host Server
away off
away
hook status
audit --since 2h --limit 5 --json
audit --host Server --thread {remote} --until 2999-03-01
devices invite --name Tablet --scope write,approvals
devices list
backup {folder}/backup
service status
service status --node
"""


async def run(gateway, **names):
    """Give the fields that each command printed as JSON."""
    printed, failed = {}, {}
    for line in SCRIPT.strip().splitlines():
        name, _, command = line.rpartition(" = ")
        outcome = await gateway.cli(*shlex.split(command.format(**names)))
        if outcome.status:
            failed[line] = outcome
        names[name] = outcome.out.strip()
        if outcome.out.startswith(("{", "[")):
            printed[line] = set(fields(json.loads(outcome.out)))
    assert not failed, failed
    return printed


def fields(value, path=""):
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            if inner is not None or ".raw" not in path:  # The changelog names this exception.
                yield from fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner, f"{path}[]")
