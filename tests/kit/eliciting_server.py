"""An MCP server with one tool, which asks its user to fill in a form."""

import json
import sys

FORM = {
    "type": "object",
    "properties": {"count": {"type": "integer"}, "gift": {"type": "boolean"}},
    "required": ["count"],
}


def send(**message):
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    sys.stdout.flush()


call_id = None
for message in map(json.loads, sys.stdin):
    match message:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"serverInfo": {"name": "shop", "version": "1"}, "capabilities": {"tools": {}}}
            send(id=message["id"], result={"protocolVersion": version, **about})
        case {"method": "tools/list"}:
            tool = {"name": "order", "inputSchema": {"type": "object", "properties": {}}}
            send(id=message["id"], result={"tools": [tool]})
        case {"method": "tools/call"}:
            call_id = message["id"]
            params = {"message": "How many?", "requestedSchema": FORM}
            send(id="form", method="elicitation/create", params=params)
        case {"id": "form", "result": {"content": content}}:
            text = " ".join(f"{name}={value!r}" for name, value in sorted(content.items()))
            send(id=call_id, result={"content": [{"type": "text", "text": text}]})
        case {"id": request_id, "method": _}:
            send(id=request_id, error={"code": -32601, "message": "Unknown method"})
