"""A scripted Messages API. It echoes a prompt, unless `calling` made it."""

import json
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAILING = "Fail now"
AFTER_TOOLS = "That is over"
USAGE = {"input_tokens": 11, "cache_creation_input_tokens": 7, "cache_read_input_tokens": 100}
_DELTAS = {"text": "text", "thinking": "thinking", "tool_use": "input_json"}


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._calls = {}

    def calling(self, tool, **given):
        """Give a prompt that is answered with this call."""
        self._calls[prompt := f"Do task {len(self._calls)} now"] = tool, given
        return prompt

    def blocks_for(self, prompt):
        if prompt not in self._calls:
            return [{"type": "text", "text": f"You said: {prompt[:60]}" if prompt else AFTER_TOOLS}]
        tool, given = self._calls[prompt]
        return [
            {"type": "thinking", "thinking": "Let me see", "signature": "none"},
            {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": given},
        ]


@contextmanager
def serving():
    with Model() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        yield model
        model.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            return self.send_error(404)
        if (prompt := _prompt_in(asked["messages"])) == FAILING:
            error = {"type": "invalid_request_error", "message": "Scripted failure"}
            return self._send(400, "application/json", json.dumps({"error": error}))
        events = _events(asked["model"], self.server.blocks_for(prompt))
        lines = (f"event: {kind}\ndata: {json.dumps({'type': kind} | e)}\n\n" for kind, e in events)
        return self._send(200, "text/event-stream", "".join(lines))

    def _send(self, status, kind, body):
        with suppress(OSError):
            self.send_response(status)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(body.encode())


def _prompt_in(messages):
    content = [each for each in messages if each["role"] == "user"][-1]["content"]
    texts = [content] if isinstance(content, str) else [each.get("text", "") for each in content]
    said = [text.strip() for text in texts if not text.lstrip().startswith("<system-reminder>")]
    return said[-1] if said else ""


def _events(model, blocks):
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    message |= {"model": model, "content": [], "usage": USAGE | {"output_tokens": 1}}
    yield "message_start", {"message": message}
    for index, block in enumerate(blocks):
        kind = block["type"]
        if kind == "tool_use":
            empty, delta = {"input": {}}, {"partial_json": json.dumps(block["input"])}
        else:
            empty, delta = {kind: ""}, {kind: block[kind]}
        delta["type"] = f"{_DELTAS[kind]}_delta"
        yield "content_block_start", {"index": index, "content_block": block | empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    reason = "tool_use" if kind == "tool_use" else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}
    yield "message_stop", {}
