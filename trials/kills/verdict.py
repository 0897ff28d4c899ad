"""What must hold after the kills. Each check gives the faults that it finds, in words."""

import json
import re
from collections import Counter
from itertools import takewhile

from pilothouse.demo.model import conversation

_CUT_SHORT = re.compile(r"turn was interrupted|connection to Codex was lost|no longer follows")
_LEFT_OUT = re.compile(r"(not|never) finished")
_WHOLE_REPLY = re.compile(r"You said: .*m\d{6}$|.* Released\.$|Done\. |That was not allowed")


def is_answered(messages, run_id):
    return any(
        m.run_id == run_id and m.role == "assistant" and _WHOLE_REPLY.match(m.text)
        for m in messages
    )


def _prompts(messages):
    return [m for m in messages if m.role == "user"]


def _inherited(ledger, key, messages):
    """Give the prompts that a chat shows ahead of the first that was sent to it."""
    own = {each.run_id for each in ledger.messages if each.key == key}
    return list(takewhile(lambda m: m.run_id not in own, _prompts(messages)))


def of_branches(ledger, chats, histories):
    """Each has what came before its cut, once, and nothing that came after."""
    for chat in chats:
        history, before = ledger.branches.get(chat.key, (None, None))
        messages = histories[chat.key]
        shown = [m.text for m in _inherited(ledger, chat.key, messages)]
        if before is not None:
            # A mirror is read from the thread, which a message may never have reached.
            may_lack = history == "messages" or any(_LEFT_OUT.search(m.text) for m in messages)
            sent = [m for m in _prompts(before) if m.void != "unsent"]
            due = [m for m in sent if m.mirrored or is_answered(before, m.run_id) or not may_lack]
            expected = [m.text for m in _prompts(before) if m.text in shown or m in due]
        elif chat.parent_key:  # Its maker never heard of it, so any cut will do.
            expected = [m.text for m in _prompts(histories[chat.parent_key]) if m.text in shown]
        else:
            expected = [m.text for m in _prompts(messages) if m.mirrored][:1]
            if history not in (None, chat.history):
                yield f"{chat.key} has the history {chat.history}, and not {history}"
        if shown != expected:
            yield f"{chat.key} starts with {shown}, and should start with {expected}"


def of_messages(ledger, histories):
    """Each is in its chat once, with a whole reply or a notice of why not."""
    for key, messages in histories.items():
        sent = [each for each in ledger.messages if each.key == key]
        shown = [m.text for m in _prompts(messages)[len(_inherited(ledger, key, messages)) :]]
        if sorted(shown) != sorted(each.text for each in sent):  # One may pass a paused queue.
            yield f"{key} shows {shown}, but was sent {[each.text for each in sent]}"
        for _, run_id, text in sent:
            own = [m for m in messages if m.run_id == run_id]
            is_marked = any(m.role == "system" and _CUT_SHORT.search(m.text) for m in own)
            if not (is_answered(own, run_id) or is_marked):
                yield f"{text!r} has neither a reply nor a notice: {[m.text for m in own]}"
            if sum(m.role == "assistant" for m in own) > 1:
                yield f"{text!r} has two replies"
        yield from (f"{key} still streams {m.id}" for m in messages if m.streaming)


def of_the_model(histories, requests):
    """No message was put to it twice, and each chat's last turn knew all that was answered."""
    asked, known = Counter(), {}
    for request in requests:
        prompts = [text for role, text in conversation(request) if role == "user"]
        known[prompts[-1]] = prompts
        asked[prompts[-1]] += request["input"][-1].get("role") == "user"
    yield from (f"The model was asked {text!r} {n} times" for text, n in asked.items() if n > 1)
    for key, messages in histories.items():
        shown = _prompts(messages)
        thread = known.get(shown[-1].text, [])
        kept = [
            m.text
            for m in shown
            if m.mirrored or m.text in thread or is_answered(messages, m.run_id)
        ]
        if thread != kept:
            yield f"The thread of {key} holds {thread}, and should hold {kept}"


def of_replies(ledger, replies, requests):
    """Each ran once, or is said to have been returned and never ran."""
    asked = Counter(conversation(request)[-1][1] for request in requests)
    states = {reply.id: reply.state for reply in replies}
    for _, reply_id in ledger.replies:
        state, times = states.get(reply_id, "lost"), asked[f"Reply {reply_id}"]
        ledger.tally[f"replies {state}"] += 1
        if (state, times) not in {("taken", 1), ("returned", 0)}:
            yield f"The reply {reply_id} is {state}, and ran {times} times"


def of_commands(ledger, machine):
    proof = machine.project / "ran"
    for run_id, times in Counter(proof.read_text().split() if proof.exists() else []).items():
        if times > (run_id in ledger.allowed):
            yield f"The command of {run_id} ran {times} times, more than was allowed"


def of_threads(ledger, machine, chats):
    """Sources keep their bytes, every other thread is a chat's, and a full branch is a fork."""
    rollouts = [path for home in machine.homes.values() for path in home.rglob("rollout-*.jsonl")]
    found = Counter(path.stem[-36:] for path in rollouts)
    own = [chat for chat in chats if chat.host_id == machine.program.host_id]
    copies = {chat.source_thread_id for chat in own if chat.moved_from}
    expected = Counter(
        [*machine.rollouts, *machine.held, *copies, *(chat.thread_id for chat in own)]
    )
    yield from (f"{parcel} is left" for parcel in machine.program.state.glob("parcels/*"))
    yield from (f"{thread} on the {machine.name} is stray" for thread in found - expected)
    yield from (f"{thread} on the {machine.name} is missing" for thread in expected - found)
    forks = {chat.thread_id for chat in chats if chat.history == "full"}
    for path in rollouts:
        if (thread := path.stem[-36:]) in forks:
            if "forked_from_id" not in json.loads(path.read_bytes().splitlines()[0])["payload"]:
                yield f"{thread} on the {machine.name} should be a fork"
        elif thread in machine.rollouts:
            if path.read_bytes() != machine.rollouts[thread]:
                yield f"The source {path} has changed"
            if ("archived_sessions" in path.parts) != ledger.archived.get(thread, False):
                yield f"The source {path} is in the wrong place"


def of_processes(machine):
    """An idle program has a Codex and a reaper for each home, and may have the search's worker."""
    expected = set()
    if machine.program.process.returncode is None:
        expected = {machine.program.process.pid}
        expected |= {codex.pid for home in machine.homes if (codex := machine.codex(home))}
    for process in machine.processes():
        line = process.cmdline()
        is_reaper = "pilothouse-reaper" in line and int(line[-1]) in expected
        is_indexer = "pilothouse.search.worker" in line and process.ppid() in expected
        if process.pid not in expected and not (is_reaper or is_indexer):
            yield f"The process {process.pid} on the {machine.name} is stray: {line[:3]}"
