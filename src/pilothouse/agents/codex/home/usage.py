"""An account's usage limits, where Codex gives them."""

from collections.abc import Iterator

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import RateLimits
from pilothouse.protocol.catalog import UsageLimit


async def read(codex: Codex) -> list[UsageLimit]:
    try:
        return list(_limits(await codex.rate_limits()))
    except CodexError:  # Only a ChatGPT login has any.
        return []


def _limits(given: RateLimits) -> Iterator[UsageLimit]:
    for bucket in (given.rate_limits_by_limit_id or {"": given.rate_limits}).values():
        name = bucket.limit_name or bucket.limit_id or "codex"
        for window in filter(None, (bucket.primary, bucket.secondary)):
            yield UsageLimit(
                name, window.used_percent, window.window_duration_mins, window.resets_at
            )
