import pytest

from pilothouse.chat.retention import Limits, to_remove
from pilothouse.config.schema import Maintenance
from pilothouse.store.gateway.chats import StoredSize


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        (Maintenance(), (None, None, None)),
        (Maintenance(prune_after=30, max_disk_bytes="1.5 GB"), (30 * 86400, None, 1536 * 1024**2)),
        (Maintenance(prune_after="90M", max_disk_bytes=2048), (5400, None, 2048)),
        (Maintenance(prune_after="0d", max_disk_bytes=False), (None, None, None)),
    ],
)
def test_limits_are_read_as_people_write_them(settings, limits):
    assert Limits.of(settings) == limits


def test_the_chat_in_use_is_not_taken_to_make_room():
    chats = [
        StoredSize(key, "", at, 1, key != "locked") for at, key in enumerate(["a", "b", "locked"])
    ]

    def removed(in_use_since):
        return [chat.key for chat, _ in to_remove(chats, Limits(None, 1, None), 3, in_use_since)]

    assert (removed(in_use_since=0), removed(in_use_since=2)) == (["a"], ["a", "b"])
