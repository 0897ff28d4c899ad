import pytest

from pilothouse.cli.arguments.images import read_images
from pilothouse.protocol.shape import MIB
from tests.kit.steps import PIXEL, refused


def test_the_content_gives_an_images_type(tmp_path):
    (misnamed := tmp_path / "photo.jpg").write_bytes(PIXEL)

    assert {image.mime_type for image in read_images([misnamed] * 20)} == {"image/png"}


@pytest.mark.parametrize(
    ("start", "size", "times", "words"),
    [
        (b"", 0, 1, "a.png is not a PNG"),
        (b"<svg/>", 19 * MIB, 1, "a.png is not a PNG"),
        (PIXEL, 0, 21, "20 images at most"),
        (PIXEL, 10 * MIB, 2, "18.75 MiB in all"),
    ],
    ids=["empty", "false", "many", "large"],
)
def test_a_refusal_names_its_cause(start, size, times, words, tmp_path):
    (path := tmp_path / "a.png").write_bytes(start.ljust(size))

    with refused("BAD_PARAMS", words):
        read_images([path] * times)
