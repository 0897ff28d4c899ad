"""The gateway as an ASGI application."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from pilothouse.gateway.context import Gateway
from pilothouse.gateway.login import Authenticator
from pilothouse.gateway.page import page
from pilothouse.gateway.socket import SocketHandler


def make_app(gateway: Gateway, authenticator: Authenticator) -> ASGIApp:
    async def socket(websocket: WebSocket) -> None:
        await SocketHandler(gateway, authenticator, websocket).serve()

    async def health(request: Request) -> Response:
        return JSONResponse({"ok": True})

    return Starlette(
        routes=[
            WebSocketRoute("/", socket),
            Route("/healthz", health),
            Route("/{_:path}", page(), methods=["GET"]),
        ]
    )
