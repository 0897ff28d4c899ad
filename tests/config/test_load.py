import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pilothouse.config import load, syntax

CLEAN = """{
  // Mine.
  gateway: {port: 19000},
  plugins: {entries: {codex: {config: {appServer: {sandbox: "read-only"}}}}},
}
"""


@pytest.fixture
def loaded(tmp_path):
    def loaded(content):
        path = tmp_path / "pilothouse.json5"
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load.load(path)

    return loaded


def codex(**section):
    return {"plugins": {"entries": {"codex": {"config": section}}}}


def homes(*pairs):
    return codex(homes=[{"id": home_id, "path": path} for home_id, path in pairs])


@pytest.mark.parametrize("content", ["", " \n", "// Nothing yet.\n", "{}"])
def test_an_empty_or_missing_file_means_the_defaults(content, loaded, tmp_path):
    config = loaded(content)

    assert config.document == load.load(tmp_path / "missing").document
    assert (config.gateway.port, config.codex.supervision.enabled) == (18889, False)
    assert config.codex.app_server.sandbox == "workspace-write"


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("read-only", " Read-Only "),
        CLEAN.replace("19000", "'19000'"),
        CLEAN.replace("19000", "'${PORT}'"),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(variant, loaded, monkeypatch):
    monkeypatch.setenv("PORT", "19000")

    assert loaded(variant) == loaded(CLEAN)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("{\n  gateway: {port 1}}", "line 2"),
        ("{gateway: {}, gateway: {}}", "Duplicate key"),
        ("[]", "must be an object"),
        ("[" * 5000, "nested more than"),
        (" " * 300_000, "over 256 KiB"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ({"gateway": {"port": 70000}}, "gateway.port must be a whole number from 0 to 65535"),
        ({"gateway": {"bind": "everywhere"}}, 'gateway.bind must be "loopback", "lan" or an IP'),
        ({"gateway": {"auth": {"token": "${UNSET_ONE}"}}}, "gateway.auth.token uses ${UNSET_ONE}"),
        ({"gateway": {"publicUrl": "http://[x"}}, "gateway.publicUrl must be an http"),
        ({"Gateway": {}}, "did you mean gateway?"),
        ({"supervision": {}}, "supervision belongs in plugins.entries.codex.config"),
        ({"plugins": {"deny": "codex"}}, "plugins.deny must be a list"),
        ({"session": {"maintenance": {"pruneAfter": "soon"}}}, 'a duration such as "30d"'),
        (codex(supervison={}), "config.supervison is not a key; did you mean supervision?"),
        (codex(supervision={"on": True}), "the keys there are enabled, allowRawTranscripts"),
        (codex(supervision={"enabled": "maybe"}), "supervision.enabled must be true or false"),
        (codex(supervision={"endpoints": [{"uri": "x"}]}), "unknown field `uri`"),
        (codex(homes=[{"id": "a"}]), "field `path`, at plugins.entries.codex.config.homes[0]"),
        (homes(("my work", "/a")), 'homes[0].id must be a word such as "work"'),
        (homes(("Default", "/a")), 'homes[0].id cannot be "default"'),
        (homes(("work", "/a"), ("Work", "/b")), 'homes[1].id is "work", which another home has'),
        (homes(("a", "~nobody-at-all/a")), "homes[0].path must be absolute"),
        (homes(("a", "~/a"), ("b", "~/b/../a/")), 'homes[1].path is the folder of the home "a"'),
        (homes(*((f"h{n}", f"/{n}") for n in range(17))), "the most is 16"),
        (codex(appServer={"sandbox": "none"}), '"read-only" or "workspace-write"'),
        (codex(appServer={"transport": "websocket"}), "appServer.url must be a ws://"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_what_is_allowed(content, words, loaded):
    with pytest.raises(load.ConfigError) as caught:
        loaded(content)

    assert words in str(caught.value)


def test_an_openclaw_file_works(loaded, monkeypatch):
    monkeypatch.setenv("SECRET", "s3cret")
    config = loaded(
        codex(discovery={}, appServer={"mode": "yolo", "args": "app-server -c 'a = 1'"})
        | {
            "gateway": {
                "mode": "local",
                "tools": {},
                "publicOrigin": "",
                "auth": {"token": {"source": "env", "id": "SECRET"}},
            },
            "agents": {"defaults": {"model": "openai/gpt-5", "models": {}}},
            "channels": {
                "telegram": {"groupAllowFrom": []},
                "discord": {"token": "${NOT_SET_AND_NOT_OURS}"},
            },
            "tools": {"exec": {"mode": "full"}, "web": {}},
        }
    )

    assert config.gateway.auth.token == "s3cret"
    assert config.codex.app_server.args == ("app-server", "-c", "a = 1")
    assert config.document.agents.defaults.model.primary == "openai/gpt-5"
    assert {"gateway.mode", "channels.discord", "tools"} <= set(config.ignored)
    assert config.restrictions == ()


@pytest.mark.parametrize(
    ("content", "key"),
    [
        ({"tools": {"exec": {"mode": "ask"}}}, "tools.exec.mode"),
        ({"agents": {"entries": {"a": {"tools": {"deny": ["*"]}}}}}, "agents.entries.a.tools.deny"),
        ({"tools": {"deny": ["exec"]}}, "tools.deny"),
        ({"tools": {"$include": "tools.json5"}}, "tools.$include"),
        ({"agents": {"defaults": {"sandbox": {"mode": "all"}}}}, "agents.defaults.sandbox.mode"),
        ({"agents": {"list": [{"tools": {"allow": ["read"]}}]}}, "agents.list[0].tools.allow"),
    ],
)
def test_a_restriction_that_we_cannot_enforce_is_noticed(content, key, loaded):
    assert loaded(content).restrictions == (key,)


KEYS = st.sampled_from(["a", "b", "c", "{", "//"])
DOCUMENTS = st.dictionaries(
    KEYS,
    st.recursive(KEYS, lambda v: st.dictionaries(KEYS, v) | st.lists(v, max_size=2), max_leaves=6),
)


@given(DOCUMENTS, st.sampled_from([None, 2]))
def test_adding_a_key_changes_nothing_else(document, indent):
    assume(isinstance(document.get("a", {}), dict))
    assume(isinstance(document.get("a", {}).get("b", {}), dict))
    text = f"/* {{ a: {{ */ {json.dumps(document, indent=indent)} // }}"

    changed = syntax.with_key(text, ["a", "b", "new"], True)

    document.setdefault("a", {}).setdefault("b", {})["new"] = True
    assert syntax.parse(changed) == document
    assert changed.startswith("/* { a: { */")
    assert changed.endswith("// }")


@pytest.mark.parametrize(
    "items",
    [
        "null",
        "[]",
        "[1]",
        "[ // kept\r\n]",
        "[1 /* kept */ ,]",
        "[\r\n  1, // kept\r\n  2 // kept\r\n]",
    ],
)
def test_a_list_gains_and_loses_an_item_and_keeps_its_comments(items):
    text = f"{{\r\n  a: {items}, // kept\r\n}}"
    before = syntax.parse(text)["a"] or []

    longer = syntax.with_item(text, ["a"], {"new": "]"})
    shorter = syntax.without(longer, ["a", 0])

    assert syntax.parse(longer)["a"] == [*before, {"new": "]"}]
    assert syntax.parse(shorter)["a"] == syntax.parse(longer)["a"][1:]
    for edited in (longer, shorter):
        assert syntax.comments(edited) == syntax.comments(text)
        assert edited.count("\n") == edited.count("\r\n")
