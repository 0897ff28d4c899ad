import re

import msgspec

from pilothouse.protocol.methods.catalog import Resolve
from pilothouse.protocol.methods.operations import Archive
from tests.promises import released

OF_THE_LINK = ("node ", "journal ", "stored ")


def promised(*, of_the_link):
    recorded = released.recorded().items()
    return {each: parts for each, parts in recorded if each.startswith(OF_THE_LINK) == of_the_link}


def test_what_the_released_docs_show_works_or_has_an_upgrade_step():
    newest = (released.ROOT / "CHANGELOG.md").read_text().split("\n## ")[1]
    steps = newest.partition("### Upgrade steps")[2].partition("\n### ")[0]
    code = " ".join(re.findall(r"`(.+?)`", steps))
    named = {*re.findall(r"[\w-]+", code), *re.findall(r"[\w.-]+", code)}

    breaches = released.breaches(promised(of_the_link=False), released.for_users())

    assert [(subject, name) for subject, name in breaches if name not in named] == []


def test_a_released_node_and_its_journal_are_still_understood():
    assert list(released.breaches(promised(of_the_link=True), released.between_releases())) == []


def test_only_taking_away_or_demanding_more_is_a_breach():
    before = {"method a": {"kept!", "eased!", "gone", "tightened"}, "method b": set()}
    after = {"method a": {"kept!", "eased", "tightened!", "new", "needed!"}, "method c": {"x!"}}

    found = [name for _, name in released.breaches(before, after)]

    assert found == ["gone", "needed", "tightened", "b"]


def test_a_request_names_its_catalog_since_openclaw_has_no_default():
    for request in (Resolve("t"), Archive(host_id="gateway:local", thread_id="t")):
        assert msgspec.to_builtins(request)["catalogId"] == "codex"
