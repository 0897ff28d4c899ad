"""Serving the control page."""

import gzip
import mimetypes
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path

from websockets import Headers, Request, Response
from websockets.asyncio.server import ServerConnection

_BUILT = Path(__file__).parents[1] / "page"

# The page never makes markup of a thread's text. If it did, this would still let nothing run,
# and nothing be fetched from anywhere else.
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "manifest-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def respond(stream: ServerConnection, request: Request, path: str) -> Response:
    # A request only picks from the files that are there, so it can name no other.
    files = {f"/{file.relative_to(_BUILT).as_posix()}": file for file in _BUILT.rglob("*.*")}
    if "/index.html" not in files:
        advice = "The page has not been built. Run `make page`.\n"
        return stream.respond(HTTPStatus.SERVICE_UNAVAILABLE, advice)
    is_asset = path.startswith("/assets")
    if is_asset and path not in files:
        return stream.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
    file = files.get(path, files["/index.html"])  # Any other path is a view.
    kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
    headers = _HEADERS | {
        "Content-Type": f"{kind}; charset=utf-8" if kind.startswith("text/") else kind,
        # An asset's name holds the digest of its content.
        "Cache-Control": "public, max-age=31536000, immutable" if is_asset else "no-cache",
        "Vary": "Accept-Encoding",
    }
    if "gzip" in "".join(request.headers.get_all("Accept-Encoding")):
        return found(_compressed(file.read_bytes()), headers | {"Content-Encoding": "gzip"})
    return found(file.read_bytes(), headers)


def found(body: bytes, headers: dict[str, str]) -> Response:
    framing = {"Content-Length": str(len(body)), "Connection": "close"}
    return Response(HTTPStatus.OK, "OK", Headers(headers | framing), body)


@lru_cache(maxsize=64)
def _compressed(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6)
