"""The gateway as an ASGI application."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from pilothouse.gateway.context import Gateway
from pilothouse.gateway.login import Doorman
from pilothouse.gateway.session import Session

_WELCOME = """\
Pilothouse is running{demo}. In a terminal, try:

  pilothouse codex sessions            list your Codex threads
  pilothouse codex show THREAD         read one
  pilothouse codex continue THREAD     branch it, and get the key of its chat
  pilothouse chat KEY                  talk to the branch, and approve its work
"""


def make_app(gateway: Gateway, doorman: Doorman) -> ASGIApp:
    async def socket(websocket: WebSocket) -> None:
        await Session(gateway, doorman, websocket).serve()

    async def health(request: Request) -> Response:
        return JSONResponse({"ok": True})

    async def welcome(request: Request) -> Response:
        return PlainTextResponse(_WELCOME.format(demo=" as a demo" if gateway.demo else ""))

    return Starlette(
        routes=[WebSocketRoute("/", socket), Route("/healthz", health), Route("/{_:path}", welcome)]
    )
