"""Serving the control page."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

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


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        is_asset = path.startswith("assets")
        try:
            response = await super().get_response(path, scope)
        except HTTPException:
            if is_asset:
                raise
            response = await super().get_response("index.html", scope)  # Any other path is a view.
        # An asset's name holds the digest of its content.
        caching = "public, max-age=31536000, immutable" if is_asset else "no-cache"
        response.headers.update({**_HEADERS, "Cache-Control": caching})
        return response


def page() -> ASGIApp:
    if not _BUILT.is_dir():
        return PlainTextResponse(
            "The page has not been built. Run `make page`, and restart.\n", 503
        )
    return GZipMiddleware(_Files(directory=_BUILT), compresslevel=6)
