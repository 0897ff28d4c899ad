"""The tables of the wire and of the Python client, from the declarations."""

import inspect
import re

import msgspec
from msgspec import inspect as types

from docs.reference.writing import field_docstrings, prose, table
from pilothouse import Client, Reason
from pilothouse.protocol.events import EVENTS
from pilothouse.protocol.methods import METHODS, OPERATIONS
from pilothouse.protocol.node_control import link_names
from pilothouse.protocol.shape import Cursor, Id

_LOCATOR = {"catalogId", "hostId", "threadId", "sourceHomeId"}
_NAMED = [
    (types.type_info(Id), "id"),
    (types.type_info(Cursor), "cursor"),
    (types.AnyType(), "any"),
    (types.BoolType(), "bool"),
    (types.FloatType(), "number"),
    (types.NoneType(), "null"),
]


def methods():
    rows = [
        (
            f"`{name}`",
            " and ".join(map(_scope, [method.scope, *filter(None, [method.also_needs])])),
            _parameters(method.request),
            _code(_result(method)),
            _meaning(method.request),
        )
        for name, method in sorted(METHODS.items())
    ]
    return table(("Method", "Scope", "Parameters", "Result", "Meaning"), rows)


def events():
    rows = [
        (f"`{name}`", _scope(event.scope), f"`{_type(_info(event.payload))}`", event.meaning)
        for name, event in sorted(EVENTS.items())
    ]
    return table(("Event", "Scope", "Payload", "Meaning"), rows)


def operations():
    rows = [
        (
            f"`{command.split('.')[-2]}`",
            _fields(operation, link_names(operation)),
            _code(_type(_info(operation.result_type()))),
            _meaning(operation),
        )
        for command, operation in sorted(OPERATIONS.items())
    ]
    return table(("NAME", "`operation`", "`result`", "Meaning"), rows)


def shapes():
    requests = [*(method.request for method in METHODS.values()), *OPERATIONS.values()]
    roots = [event.payload for event in EVENTS.values()]
    roots += [request.result_type() for request in requests]
    roots += [field.type for request in requests for field in msgspec.structs.fields(request)]
    used = {shape for root in roots for shape in _shapes_in(_info(root))}
    rows = [
        (f"`{shape.__name__}`", _fields(shape, received=True), _meaning(shape))
        for shape in sorted(used, key=lambda shape: shape.__name__)
    ]
    return table(("Shape", "Fields", "Meaning"), rows)


def reasons():
    """In the source, a comment heads each group."""
    groups = re.findall(r"# (.+)\.\n((?: +[A-Z].*\n)+)", inspect.getsource(Reason))
    rows = [
        (about, ", ".join(map(_code, re.findall(r'"(\w+)"', lines)))) for about, lines in groups
    ]
    return table(("About", "Reasons"), rows)


def client():
    calls = {name: call for base in Client.__mro__ for name, call in vars(base).items()}
    rows = [
        (f"`{name}{_signature(call)}`", prose(call.__doc__ or ""))
        for name, call in calls.items()
        if not name.startswith("_")
    ]
    return table(("Method", "What it does"), rows)


_info = types.type_info


def _code(text):
    return f"`{text}`" if text != "null" else ""


def _scope(scope):
    return f"`{scope.removeprefix('operator.')}`" if scope else "none"


def _result(method):
    result = _type(_info(method.request.result_type()))
    if method.under:
        return f"{{{method.under}: {result}}}"
    return "{ok}" if result == "null" else result


def _parameters(request):
    names = {field.encode_name: field.encode_name for field in _info(request).fields}
    if not names.keys() >= _LOCATOR:
        return _fields(request, names)
    others = _fields(request, {name: name for name in names.keys() - _LOCATOR})
    return ", ".join(filter(None, ["locator", others]))


def _fields(shape, names=None, *, received=False):
    """Give those that have a name in `names`, or else all, with the required ones first."""
    fields = sorted(_info(shape).fields, key=lambda field: not field.required)
    names = {field.encode_name: field.encode_name for field in fields} if names is None else names
    tag = shape.__struct_config__.tag
    shown = [f'type: "{tag}"'] if tag else []
    for field in (each for each in fields if each.encode_name in names):
        kind, default = _type(field.type), field.default
        if default is None:  # Then null only stands for its absence.
            kind = kind.removesuffix(" | null")
        if not received and default not in (None, msgspec.NODEFAULT, "", False):
            kind += f" = {msgspec.json.encode(default).decode()}"
        shown.append(f"{names[field.encode_name]}{'?' * (not field.required)}: {kind}")
    return ", ".join(f"`{each}`" for each in shown)


def _type(info):
    if named := next((name for known, name in _NAMED if known == info), None):
        return named
    longest = getattr(info, "max_length", None)
    return _unbounded(info) + (f" ≤{longest:,}" if longest else "")


def _unbounded(info):
    match info:
        case types.IntType(ge=int(least), le=int(most)) if most < 2**53:
            return f"{least}..{most:,}"
        case types.LiteralType(values=values) | types.EnumType(cls=values):
            return " | ".join(f'"{value}"' for value in values)
        case types.UnionType(types=choices):
            return " | ".join(map(_type, choices))
        case types.ListType(item_type=item):
            return f"[{_type(item)}]"
        case types.DictType(key_type=key, value_type=value):
            return f"{{{_type(key)}: {_type(value)}}}"
        case types.StructType(cls=shape, fields=fields):
            return shape.__name__ if fields else "{}"
    names = {types.IntType: "int", types.StrType: "text", types.BytesType: "base64"}
    return (names | {types.DateType: "YYYY-MM-DD", types.FloatType: "number"})[type(info)]


def _shapes_in(info):
    inner = [*getattr(info, "types", ()), *(field.type for field in getattr(info, "fields", ()))]
    inner += [getattr(info, name) for name in ("item_type", "value_type") if hasattr(info, name)]
    if isinstance(info, types.StructType) and info.fields:
        yield info.cls
    for each in inner:
        yield from _shapes_in(each)


def _meaning(shape):
    """Give its docstring and those of its fields, with names spelt as on the wire."""
    notes = [shape.__doc__ or ""]
    for base in reversed(shape.__mro__):
        if base.__module__.startswith("pilothouse."):
            notes += (f"`{name}`: {note}" for name, note in field_docstrings(base).items())
    text = prose(" ".join(notes))
    for field in msgspec.structs.fields(shape):
        text = text.replace(f"`{field.name}`", f"`{field.encode_name}`")
    return text


def _signature(call):
    signature = inspect.signature(call)
    _, *parameters = (each.replace(annotation=each.empty) for each in signature.parameters.values())
    return re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", str(signature.replace(parameters=parameters)))
