"""What answers an HTTP request: the WebSocket, the health check or the page."""

from http import HTTPStatus

from websockets import Request, Response
from websockets.asyncio.server import ServerConnection

from pilothouse.gateway import page
from pilothouse.gateway.origins import OwnOrigins

DOWNLOAD_SECONDS = 120
_FOREIGN = "This Host or Origin is not the gateway's. If it should be, set gateway.publicUrl.\n"
_FUNNEL = "This is not served to the open internet. Use Tailscale without Funnel.\n"


def route(origins: OwnOrigins, stream: ServerConnection, request: Request) -> Response | None:
    """Give the response, or None to open a WebSocket."""
    path = request.path.partition("?")[0]
    if "Tailscale-Funnel-Request" in request.headers:
        response = stream.respond(HTTPStatus.FORBIDDEN, _FUNNEL)
    elif not origins.admit(request.headers, stream.local_address[0]):
        response = stream.respond(HTTPStatus.FORBIDDEN, _FOREIGN)
    elif request.method not in ("GET", "HEAD"):
        response = stream.respond(HTTPStatus.METHOD_NOT_ALLOWED, "Use GET.\n")
        response.headers["Allow"] = "GET, HEAD"
    elif path == "/" and "websocket" in map(str.lower, request.headers.get_all("Upgrade")):
        return None
    elif path == "/healthz":
        response = page.found(b'{"ok":true}', {"Content-Type": "application/json"})
    else:
        response = page.respond(stream, request, path)
        stream.close_timeout = DOWNLOAD_SECONDS  # What is unsent after this is dropped.
    if request.method == "HEAD":
        response.body = b""
    return response
