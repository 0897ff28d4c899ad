"""A scripted stand-in for the Responses API, on loopback, for the real Codex to talk to.

The newest prompt chooses the reply. A prompt that starts with one of these words is an order:

    !run COMMAND      run it in the sandbox        !think           reason, then reply
    !approve COMMAND  run it, asking first         !ask             ask the operator a question
    !write FILE       add a file with a patch      !tool NAME JSON  call any tool
    !spawn PROMPT     start a sub-agent            !long BYTES      reply at that length
    !hold TEXT        stream it, await `release`   !fail            fail the response
    !stumble TEXT     say it, and then fail        !serve COMMAND   leave it running
    !goal OBJECTIVE   set a goal, which the next turn works on until `release`

An order may follow "Please ", since Codex's terminal would run a bare one in a shell.
A prompt in `endless` is answered with a numbered report now and then, until `release`. One in
`orders` stands for that order. Any other prompt is echoed.
"""

import itertools
import json
import re
import threading
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from pilothouse.protocol.shape import JsonObject

_LONGEST_HOLD_SECONDS = 120
_REPORT_EVERY_SECONDS = 15  # Codex gives up on a stream that is silent for five minutes.
_MOST_DELTAS = 200
FOR_A_GOAL = '<codex_internal_context source="goal">'


class ScriptedModel:
    def __init__(self, reply_to: Callable[[str], str] = "You said: {}".format) -> None:
        self.requests: list[JsonObject] = []
        self.broken_models: set[str] = set()
        self.endless: dict[str, str] = {}
        self.orders: dict[str, str] = {}
        self.reports: dict[str, str] = {}
        """What to say to a prompt once its order has been carried out."""
        self.release = threading.Event()
        self._reply_to = reply_to
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.release.set()
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request: JsonObject) -> Iterator[JsonObject]:
        self.requests.append(request)
        response = {"id": _new_id("resp")}
        yield {"type": "response.created", "response": response}
        prompt, tool_output = _newest_exchange(request)
        prompt = re.sub("^Please (?=!)", "", prompt)
        if stumbles := prompt.startswith("!stumble "):
            yield from self._say(prompt.partition(" ")[2])
        if stumbles or prompt == "!fail" or request["model"] in self.broken_models:
            error = {"code": "invalid_prompt", "message": "The script said to fail."}
            yield {"type": "response.failed", "response": response | {"error": error}}
            return
        if prompt == FOR_A_GOAL and prompt not in self.orders and tool_output is None:
            yield from self._say("Working on the goal.", ending=" Reached.")
            yield _function_call(_offered_tools(request), "update_goal", '{"status": "complete"}')
        elif tool_output is None:
            yield from self._obey(request, prompt)
        else:
            report = _report(self.orders.get(prompt, prompt), tool_output)
            yield from self._say(self.reports.get(prompt, report))
        usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
        yield {"type": "response.completed", "response": response | {"usage": usage}}

    def _obey(self, request: JsonObject, prompt: str) -> Iterator[JsonObject]:
        order, _, rest = self.orders.get(prompt, prompt).partition(" ")
        offered = _offered_tools(request)
        if call := _tool_call(order, rest, offered):
            yield _function_call(offered, *call)
        elif prompt in self.endless:
            yield from self._keep_reporting(self.endless[prompt])
        elif order == "!think":
            yield from _reasoning("Weighing it up.")
            yield from self._say("I have thought about it.")
        elif order == "!hold":
            yield from self._say(rest, ending=" Released.")
        elif order == "!long" and rest.isdecimal():
            yield from self._say(("word " * (int(rest) // 5 + 1))[: int(rest)])
        else:
            yield from self._say(self._reply_to(prompt))

    def _keep_reporting(self, report: str) -> Iterator[JsonObject]:
        for number in itertools.count(1):
            yield from self._say(report.format(number))
            if self.release.wait(_REPORT_EVERY_SECONDS):
                return

    def _say(self, text: str, ending: str = "") -> Iterator[JsonObject]:
        item = {"type": "message", "role": "assistant", "id": _new_id("msg"), "content": []}
        yield {"type": "response.output_item.added", "item": item}
        step = max(16, len(text) // _MOST_DELTAS)
        for start in range(0, len(text), step):
            yield {"type": "response.output_text.delta", "delta": text[start : start + step]}
        if ending:
            self.release.wait(_LONGEST_HOLD_SECONDS)
            yield {"type": "response.output_text.delta", "delta": ending}
        content = [{"type": "output_text", "text": text + ending}]
        yield {"type": "response.output_item.done", "item": item | {"content": content}}


def conversation(request: JsonObject) -> list[tuple[str, str]]:
    """Give the role and text of each message that Codex sent, less its own instructions."""
    return [
        (item["role"], part["text"])
        for item in request["input"]
        if item.get("role") in ("user", "assistant")
        for part in item["content"]
        if "text" in part and not re.match(r"</?(\w+_\w+|image)\b|# AGENTS", part["text"])
    ]


def _newest_exchange(request: JsonObject) -> tuple[str, str | None]:
    """Give the newest prompt, and the output of the tool that was called for it, if any."""
    tool_output = None
    for item in reversed(request["input"]):
        if item.get("type", "").endswith("_output") and "call_id" in item and tool_output is None:
            tool_output = str(item.get("output"))
        elif item.get("role") == "user" and (said := conversation({"input": [item]})):
            return said[-1][1].strip(), tool_output
        elif item.get("role") == "user" and FOR_A_GOAL in item["content"][0].get("text", ""):
            return FOR_A_GOAL, tool_output
        elif item.get("type") == "agent_message" and (task := _task_in(item)):
            return task, tool_output
    return "", tool_output


def _task_in(message: JsonObject) -> str | None:
    """The newer kind of sub-agent gets its prompt from its parent, in the field for ciphertext."""
    parts = (part.get("encrypted_content") for part in message["content"])
    return next(filter(None, parts), None)


def _tool_call(order: str, rest: str, offered: Collection[str]) -> tuple[str, str] | None:
    shell = {"cmd": rest, "login": False}
    asking = {"sandbox_permissions": "require_escalated", "justification": "You asked me to ask."}
    patch = f"*** Begin Patch\n*** Add File: {rest}\n+Hello from the script.\n*** End Patch"
    options = [
        {"label": "Tabs", "description": "One character a level."},
        {"label": "Spaces", "description": "The same everywhere."},
    ]
    question = {"id": "indent", "header": "Indent", "question": "Which one?", "options": options}
    calls: dict[str, tuple[str, Any]] = {
        "!run": ("exec_command", shell),
        "!serve": ("exec_command", shell | {"yield_time_ms": 250}),
        "!goal": ("create_goal", {"objective": rest}),
        "!approve": ("exec_command", shell | asking),
        "!write": ("exec_command", shell | {"cmd": f"apply_patch <<'END'\n{patch}\nEND\n"}),
        "!ask": ("request_user_input", {"questions": [question]}),
        "!spawn": ("spawn_agent", {"message": rest}),
    }
    if "request_user_input_async" in offered:  # A real model's name brings other tools.
        asked = {"title": question["question"], "options": ["Tabs", "Spaces"]}
        calls["!ask"] = "request_user_input_async", {"questions": [asked]}
    if "followup_task" in offered:
        task = {"message": rest, "task_name": _new_id("task"), "fork_turns": "none"}
        calls["!spawn"] = "spawn_agent", task
    if order in calls:
        return calls[order][0], json.dumps(calls[order][1])
    name, _, arguments = rest.partition(" ")
    return (name, arguments or "{}") if order == "!tool" else None


def _offered_tools(request: JsonObject) -> dict[str, str | None]:
    """Map the name of each tool to its namespace."""
    return {
        tool.get("name"): group["name"] if "tools" in group else None
        for holder in (request, *request["input"])
        for group in holder.get("tools") or ()
        for tool in group.get("tools", [group])
    }


def _function_call(offered: Mapping[str, str | None], name: str, arguments: str) -> JsonObject:
    item: JsonObject = {"type": "function_call", "name": name, "arguments": arguments}
    if name not in offered and "exec" in offered:  # In code mode, a script calls the tool.
        tool = f"tools[ALL_TOOLS.find((each) => /(^|__){name}$/.test(each.name)).name]"
        script = f"const said = await {tool}({arguments}); text(said.output ?? said);"
        item = {"type": "custom_tool_call", "name": "exec", "input": script}
    if namespace := offered.get(item["name"]):
        item["namespace"] = namespace
    return {"type": "response.output_item.done", "item": item | {"call_id": _new_id("call")}}


def _report(order: str, tool_output: str) -> str:
    if "rejected" in tool_output.lower():
        return "That was not allowed, so I left it."
    if order.startswith("!serve ") and "Process running" in tool_output:
        return "I have left it running."
    if order.startswith("!goal ") and tool_output.startswith("{"):
        return "The goal is set."
    if order.startswith("!spawn ") and tool_output.startswith("{"):
        return "A sub-agent has started on that."
    return f"Done. The tool said: {tool_output.rpartition('Output:')[2].strip()[:400] or 'nothing'}"


def _reasoning(summary: str) -> Iterator[JsonObject]:
    item = {"type": "reasoning", "id": _new_id("rs"), "summary": []}
    yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": summary}
    done = item | {"summary": [{"type": "summary_text", "text": summary}]}
    yield {"type": "response.output_item.done", "item": done}


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def _handler_for(model: ScriptedModel) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not self.path.endswith("/responses"):
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            with suppress(ConnectionError):  # Codex hangs up on an interrupt.
                for event in model.respond(json.loads(body)):
                    line = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
                    self.wfile.write(line.encode())

        def log_message(self, *_: object) -> None:
            pass

    return Handler
