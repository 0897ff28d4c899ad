import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilothouse.config import legacy, load, syntax
from pilothouse.config.live import LiveConfig
from pilothouse.doctor.migration import migrate

OLD = "codex-supervisor"
DESK = [{"id": "desk", "label": "Büro 🙂", "transport": "websocket", "url": "ws://${UNSET_HOST}"}]
ALL = {"endpoints": DESK, "allowRawTranscripts": True, "allowWriteControls": True}
NONE = {"enabled": False, "endpoints": [], "allowRawTranscripts": False}
ON, OFF = {"enabled": True}, {"enabled": False}


def plugins(old=..., new=None, entries=None, **lists):
    entries = dict(entries or {})
    if old is not ...:
        entries[OLD] = old
    if new is not None:
        entries["codex"] = {"config": {"supervision": new}}
    return {"plugins": {**lists, "entries": entries}}


RULES = {
    "all is carried": (plugins(ON | {"config": ALL}), plugins(new=ON | ALL)),
    "disabled stays off": (plugins(OFF | {"config": ALL}), plugins(new=OFF | ALL)),
    "never enabled stays off": (plugins({"config": ALL}), plugins(new=OFF | ALL)),
    "denied stays off": (plugins(ON, deny=["a", OLD]), plugins(new=OFF, deny=["a"])),
    "denied in another case": (plugins(ON, deny=[OLD.upper()]), plugins(new=OFF, deny=[])),
    "explicit false and empty win": (
        plugins(ON | {"config": ALL}, NONE),
        plugins(new=NONE | {"allowWriteControls": True}),
    ),
    "explicit true wins": (plugins(OFF, ON, deny=[OLD]), plugins(new=ON, deny=[])),
    "null is unset": (plugins(ON, {"enabled": None}), plugins(new=ON)),
    "a null entry": (plugins(ON, entries={"codex": None}), plugins(new=ON)),
    "other keys go": (plugins(ON | {"config": {"other": 1}}), plugins(new=ON)),
    "an entry that is no object goes": (plugins(True), plugins()),
    "an entry in another case": (plugins(entries={OLD.title(): ON}), plugins(new=ON)),
    "a disabled Codex stays so": (
        plugins(ON, entries={"codex": OFF, "other": ON}, deny=["codex"]),
        plugins(
            entries={"codex": OFF | {"config": {"supervision": ON}}, "other": ON}, deny=["codex"]
        ),
    ),
    "allow is renamed": (plugins(ON, allow=["a", OLD]), plugins(new=ON, allow=["a", "codex"])),
    "allow gets no twin": (plugins(allow=[OLD, "Codex"]), plugins(allow=["Codex"])),
    "references alone": (
        {"plugins": {"allow": [" Codex-Supervisor", "a", OLD], "deny": [OLD]}},
        {"plugins": {"allow": ["codex", "a"], "deny": []}},
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pilothouse.json5"


@pytest.mark.parametrize(("before", "after"), RULES.values(), ids=RULES)
def test_a_rule_applies_once(before, after, path, tmp_path):
    path.write_text(json.dumps(before))
    config = load.load(path)
    assert ["pilothouse doctor --fix" in w for w in LiveConfig(config).warnings].count(True) == 1
    assert not config.codex.supervision.allow_write_controls

    assert migrate(path).diff

    assert json.loads(path.read_bytes()) == after  # Plain JSON stays plain JSON.
    files = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert migrate(path) is None
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == files


SAVED = """\ufeff// Mine.
{
    gateway: { auth: { token: 'hush-1' } }, // Was hush-2.
    plugins: {
        allow: [
            'codex-supervisor', // Needed.
        ],
        entries: { // Few.
            'codex-supervisor': {
                enabled: true, // Since May.
                config: { apiKey: 'hush-3', endpoints: [
                    { transport: 'websocket', url: 'wss://me:hush/4@desk/a?key=hush-5', },
                    { command: '${UNSET_CODEX}', args: ['--token', 'hush-6'] },
                ], },
            },
            other: {},
        },
    },
}
""".replace("\n", "\r\n").encode()


def test_a_file_as_people_save_it_keeps_its_form_its_mode_and_its_link(path, tmp_path):
    real, earlier = tmp_path / "real", tmp_path / "real.bak"
    real.write_bytes(SAVED)
    real.chmod(0o640)
    path.symlink_to(real)
    earlier.write_text("earlier")

    migration = migrate(path)

    saved, backup = real.read_bytes(), tmp_path / "real.bak.1"
    assert syntax.parse(load.read(path)) == legacy.migrated(syntax.parse(load.read(backup)))
    assert saved.startswith(SAVED[: SAVED.index(b"'codex-supervisor'")] + b'"codex", // Needed.')
    assert saved.endswith(b"\r\n            },\r\n" + SAVED[SAVED.index(b"            other") :])
    assert b"entries: { // Few.\r\n" in saved
    assert b"${UNSET_CODEX}" in saved
    assert not re.search(b"[^\r]\n", saved)
    assert (path.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (SAVED, 0o600)
    assert (migration.backup, earlier.read_text()) == (str(backup), "earlier")
    assert migration.comments_only_in_backup == 1
    diff = "\n".join(migration.diff)
    assert "hush" not in diff
    assert re.search(r'^\+ +"url": "wss://\*\*\*@desk/a\?\*\*\*"', diff, re.MULTILINE)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"{plugins: {\n  deny: ['codex-supervisor']\n  allow: []}}", "line 3"),
        (b"{plugins: {deny: ['codex-supervisor'],\n  'deny': []}}", "line 2 Duplicate key"),
        (b"{plugins: {deny: ['codex-supervisor']}}\n// caf\xe9", "line 2"),
        (plugins(ON, entries={"codex": True}), "plugins.entries.codex must be an object"),
        (plugins({"config": {"endpoints": "desk"}}), f"{OLD}.config.endpoints must be a list"),
    ],
)
def test_a_file_that_cannot_be_migrated_is_left_alone(content, fault, path, tmp_path):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    path.write_bytes(content)

    with pytest.raises(load.ConfigError, match=fault):
        migrate(path)

    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)


def some_of(**keys):
    return st.fixed_dictionaries({}, optional=keys)


ODD = st.sampled_from([None, True, False, -1.5e-7, "${A}", "é🙂\u2028", "// }, '\"\\", [], {}])
IDS = st.lists(st.sampled_from([OLD, OLD.upper(), "codex", "a", 1]), max_size=4)
SETTINGS = some_of(enabled=ODD, endpoints=st.lists(some_of(id=ODD), max_size=2), other=ODD)
ENTRY = some_of(enabled=st.booleans(), config=SETTINGS)
NEW_ENTRY = st.none() | some_of(config=st.none() | some_of(supervision=st.none() | SETTINGS))
ENTRIES = st.fixed_dictionaries({}, optional={OLD: ENTRY, OLD.title(): ENTRY, "codex": NEW_ENTRY})
GAPS = ["", "", " ", "\n", "\r\n\t", "/* }, ' */", ' // "a": [\n', "// ,\r\n  "]


def spelled(value, random):
    """Write a value in one of JSON5's many ways."""

    def padded(text):
        return random.choice(GAPS) + text + random.choice(GAPS)

    def key(name):
        bare = [name, f"\\u{ord(name[0]):04x}{name[1:]}"] if name.isalpha() else []
        return padded(random.choice([f'"{name}"', f"'{name}'", *bare]))

    if isinstance(value, dict):
        ends, members = "{}", [f"{key(k)}:{spelled(v, random)}" for k, v in value.items()]
        random.shuffle(members)
    elif isinstance(value, list):
        ends, members = "[]", [spelled(each, random) for each in value]
    else:
        return padded(json.dumps(value, ensure_ascii=random.random() < 0.5))
    last_comma = random.choice(["", ","]) if members else ""
    return padded(ends[0] + padded(",".join(members) + last_comma) + ends[1])


@settings(max_examples=40)
@given(some_of(allow=IDS, deny=IDS), ENTRIES, st.randoms(use_true_random=True))
def test_the_edited_text_says_what_the_pure_migration_gives(lists, entries, random):
    text = spelled({"a": [1, {OLD: 2}], "plugins": lists | {"entries": entries}}, random)
    wanted = legacy.migrated(syntax.parse(text))

    edited = syntax.rewritten(text, wanted).encode().decode()

    assert json.dumps(syntax.parse(edited), sort_keys=True) == json.dumps(wanted, sort_keys=True)
    assert legacy.migrated(wanted) == wanted
    if not any(map(legacy.is_old_id, entries)):
        assert syntax.comments(edited) == syntax.comments(text)
