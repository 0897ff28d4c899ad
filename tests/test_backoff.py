import pytest
import tenacity

from pilothouse import backoff


class EndedError(OSError):
    pass


async def test_pauses_grow_until_a_connection_has_worked_and_a_cause_is_told_once(monkeypatch):
    monkeypatch.setattr(backoff, "_HEALTHY_AFTER_SECONDS", -1)
    down, refused, ended = OSError("down"), OSError("refused"), EndedError("ended")
    failures = iter([down, down, refused, refused, ended, ended, down, KeyError()])
    pauses, warnings = [], []

    async def attempt():
        raise next(failures)

    async def sleep(seconds):
        pauses.append(seconds)

    with pytest.raises(KeyError):
        await backoff.keep_trying(
            attempt,
            OSError,
            wait=tenacity.wait_exponential(max=4),
            warn=warnings.append,
            endings=EndedError,
            sleep=sleep,
        )

    assert pauses == [1, 2, 4, 4, 1, 1, 2]
    assert warnings == [down, refused, ended, ended, down]
