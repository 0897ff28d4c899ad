"""Valid samples, and the ways in which they go wrong."""

import copy
import json
import re

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import inspect

IS_LONG = settings.get_current_profile_name() == "long"

# What `json.dumps` cannot write. Each name stands in for its text until then.
UNWRITABLE = {
    "<1e999>": "1e999",
    "<5,000 digits>": "9" * 5000,
    **{f"<{n} lists>": "[" * n + f'"{"x" * 70_000}"' + "]" * n for n in (150, 600, 900, 5000)},
    **{f"<{n} objects>": '{"a":' * n + "1" + "}" * n for n in (150, 600, 900, 5000)},
}
ODD_TEXTS = [
    *("", " ", "\n", "\0", "a\0b", "\x1b[2J\u202e", "\ud800", "\udc80", "😀", "İſ\u212aß²"),
    *("-", "--", "'", '"', "%s{0}${X}", "~nobody-here", "1e999", "nan", "9" * 400, "x" * 300),
    "x" * 70_000,
]
ODD_NUMBERS = [0, -1, 1.5, 2**31, 2**53, 2**63, -(2**63) - 1, 10**30, 10**400, 1e308]
ODD_VALUES = [
    *(None, True, False, [], {}, [None], [[]], ["a", 1], {"": None}, {"type": "new"}),
    *(float("nan"), float("-inf"), *ODD_NUMBERS, *ODD_TEXTS, *UNWRITABLE),
]
texts = st.sampled_from(ODD_TEXTS) | st.text(max_size=12)


def fuzz(*strategies, share=1.0):
    """Run a property on its share of the profile's examples. The suite has time for only a few."""
    examples = max(int((settings().max_examples if IS_LONG else 30) * share), 1)
    tolerated = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    chosen = settings(max_examples=examples, suppress_health_check=tolerated)
    return lambda test: chosen(given(*strategies)(test))


def sample_of(shape, **known):
    """Make a valid value of a type, with every field set. `known` has values by their keys."""
    return _sample(inspect.type_info(shape), known)


def _sample(info, known):
    match info:
        case inspect.StructType(fields=fields, tag=tag):
            return ({"type": tag} if tag else {}) | {
                name: known[name] if name in known else _sample(kind, known)
                for name, kind in ((field.encode_name, field.type) for field in fields)
            }
        case inspect.Metadata(type=inner) | inspect.UnionType(types=[inner, *_]):
            return _sample(inner, known)
        case inspect.ListType(item_type=item) | inspect.VarTupleType(item_type=item):
            return [_sample(item, known)]
        case inspect.DictType(key_type=key, value_type=value):
            return {getattr(key, "values", "a")[0]: _sample(value, known)}
        case inspect.StrType(pattern=str(pattern)):
            ids = ("abcd" * quarters for quarters in (1, 8, 16))
            return next((each for each in ids if re.search(pattern, each)), "abcd")
        case inspect.LiteralType(values=[value, *_]):
            return value
        case inspect.EnumType(cls=members):
            return next(iter(members)).value
        case inspect.IntType(ge=least) | inspect.FloatType(ge=least):
            return least or 1
    return {inspect.BoolType: False, inspect.NoneType: None}.get(type(info), "abcd")


@st.composite
def mutated(draw, sample):
    """Replace, drop, add or repeat up to three parts of a JSON value."""
    root = [copy.deepcopy(sample)]
    for _ in range(draw(st.sampled_from([1, 1, 2, 3]))):
        places = list(_places(root))
        holder, key = places[draw(st.integers(0, len(places) - 1))]
        match (
            draw(st.sampled_from(["replace", "replace", "keep type", "drop", "add"])),
            holder[key],
        ):
            case "keep type", str():
                holder[key] = draw(texts)
            case "keep type", int():
                holder[key] = draw(st.sampled_from(ODD_NUMBERS))
            case "drop", _ if holder is not root:
                del holder[key]
            case "add", dict(members):
                members[draw(texts)] = _odd(draw)
            case "add", list(members):
                members += copy.deepcopy(members)
            case _:
                holder[key] = _odd(draw)
    return root[0]


def any_mutated(samples):
    """Give the key of one of some samples, and a mutation of it."""
    return st.one_of(st.tuples(st.just(key), mutated(each)) for key, each in samples.items())


def _odd(draw):
    return copy.deepcopy(draw(st.sampled_from(ODD_VALUES)))


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)


def written(value):
    text = json.dumps(value, separators=(",", ":"))
    for name, meant in UNWRITABLE.items():
        text = text.replace(f'"{name}"', meant)
    return text


@st.composite
def spliced(draw, text, pieces=texts):
    """Put something else in the place of a stretch of a text."""
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(pieces) + text[start + draw(st.sampled_from([0, 1, 5, 10**6])) :]


def as_received(value):
    """Give a value as a parser of JSON would hand it on, or None if that refuses it."""
    try:
        return msgspec.json.decode(written(value))
    except (msgspec.DecodeError, RecursionError):
        return None


def assert_sendable(value, shape=object):
    """It can be written, and read back as what it claims to be by a reader with little stack."""

    def read(depth):
        return read(depth - 1) if depth else msgspec.json.decode(text, type=shape)

    text = msgspec.json.encode(value)
    read(400)
