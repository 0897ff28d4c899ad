from tests.promises import surface


def test_every_promise_is_kept_and_recorded():
    recorded, current = surface.recorded(), surface.current()

    assert sorted(recorded - current) == [], "A released name is gone, and programs rely on it."
    assert sorted(current - recorded) == [], "To promise these: python -m tests.promises.surface"
