"""The gateway as an ASGI application."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

from pilothouse.gateway.page import page
from pilothouse.gateway.socket import SocketHandler


def make_app(handler_for: Callable[[WebSocket], SocketHandler]) -> ASGIApp:
    async def socket(websocket: WebSocket) -> None:
        await handler_for(websocket).serve()

    async def health(request: Request) -> Response:
        return JSONResponse({"ok": True})

    return Starlette(
        routes=[
            WebSocketRoute("/", socket),
            Route("/healthz", health),
            Route("/{_:path}", page(), methods=["GET"]),
        ]
    )
