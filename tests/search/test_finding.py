import unicodedata
from datetime import date, timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pilothouse.agents.records import Tokens
from pilothouse.search.query import parse
from pilothouse.search.reader import Reader

ERROR = 'psycopg.errors.UndefinedColumn: column "users.email_2" does not exist'
# A query, the text that it must find, and how that text spells what matched.
FOUND = [
    ("alembic", "alembic upgrade head", ["alembic"]),
    ("undefinedcolumn", f"Traceback\n{ERROR}\nLINE 1", ["UndefinedColumn"]),
    (ERROR, f"Traceback\n{ERROR}\nLINE 1", None),
    ("migra", "Run the Migrations", ["Migrations"]),
    ("migra in:output", "Run the Migrations", ["Migrations"]),
    ("CAFE creme", unicodedata.normalize("NFD", "Un café Crème"), ["café", "Crème"]),
    ("Łódź strasse", "lodz, Hauptstr. und Straße", ["lodz", "Straße"]),
    ("ｆｕｌｌ", "ﬁnally full", ["full"]),  # noqa: RUF001
    ("解析器", "请重命名解析器模块", ["解析器"]),
    ("パーサー", unicodedata.normalize("NFD", "このパーサーを直す"), ["パーサー"]),
    ("파서", "파서를 고쳐줘", ["파서"]),
    ("नमस्ते", "कहो नमस्ते दुनिया", None),
    ("ПРИВЕТ", "скажи привет", ["привет"]),
    ("src/app/lexer.py", "sed -n 1p /home/src/app/lexer.py", ["src/app/lexer.py"]),
    ("parse_conf", "def parse_configuration():", ["parse_configuration"]),
    ("assertion", "\x1b[31mAssertion\x1b[0m failed", ["Assertion"]),
    ("“quick brown”", "the quick brown fox", ["quick brown"]),
    ("in:nowhere", "look in:nowhere", ["in:nowhere"]),
    (f"key={'f' * 200}&zeta", f"key={'f' * 200}&zeta", None),
]


def test_text_is_found_as_people_type_it(files, index):
    for n, text in enumerate(dict.fromkeys(text for _, text, _ in FOUND)):
        files.add(text, ("output", "é padding " * n * 20 + text))
    files.add("decoy", "brown quick lexer app src 器 解 析")

    for query, text, spelled in FOUND:
        (result,) = index.results(query)
        (hit,) = result.hits
        assert (result.thread.thread_id, hit.kind) == (text, "output"), query
        if spelled:
            assert sorted(hit.words) == sorted(spelled)
            assert spelled[0] in hit.snippet
    assert index.ids('"migra"') == index.ids("migra the") == index.ids("->") == []


def test_words_match_in_any_order_within_a_session_and_its_sub_agents(files, index):
    files.add("together", "fix the parser cache", "the parser", "cache " * 3, days_ago=1)
    files.add("apart", "the parser", days_ago=1)
    files.add(
        "helper",
        ("output", "stale cache"),
        ("prompt", "the parser", True),
        parent_id="apart",
        days_ago=1,
    )
    files.add("half", "the parser")

    together, apart = index.results("cache parser")

    assert [(each.thread.thread_id, each.matches) for each in (together, apart)] == [
        ("together", 1),
        ("apart", 2),
    ]
    assert 0 < apart.score < together.score < 1
    hits = Reader(index.folder).matches(index.homes, parse("cache parser"), None, "apart")
    assert [(hit.thread_id, hit.item_id, hit.words) for hit in hits] == [
        (None, "item-1", ["parser"]),
        ("helper", "item-1", ["cache"]),
    ]


def test_filters_narrow_and_need_no_words(files, index):
    files.add("old", "deploy", Tokens(0, "GPT-5", 1, 0, 1), cwd="/code/Büro", days_ago=30)
    files.add("new", ("command", "deploy"), cwd="/code/shop", days_ago=1)
    files.archived.add("old")
    week_ago = date.today() - timedelta(days=7)  # noqa: DTZ011

    assert index.ids("deploy") == index.ids("deploy project:shop project:büro") == ["new", "old"]
    for narrowed in (
        "in:prompt",
        "IS:Archived",
        'project:"BÜRO"',
        "model:gpt",
        f"before:{week_ago}",
    ):
        assert index.ids(f"{narrowed} deploy") == ["old"], narrowed
    for narrowed in ("in:command deploy", f"after:{week_ago}", "project:code/sh host:any in:"):
        assert index.ids(narrowed) == ["new"], narrowed
    assert index.ids("deploy tag:urgent") == index.ids("deploy project:code") == []


def test_forks_that_match_only_in_shared_history_are_one_result(files, index):
    shared = "prompt", "rename the lexer", True
    files.add("1 source", "rename the lexer")
    files.add("2 fork", shared, "add tests", forked_from_id="1 source")
    files.add("3 fork of that", shared, "the lexer again", forked_from_id="2 fork")
    files.add("4 fork", shared, forked_from_id="1 source")

    def found(text):
        return {
            r.thread.thread_id: sorted(f.thread_id for f in r.folded) for r in index.results(text)
        }

    assert found("lexer") == {"1 source": ["2 fork", "4 fork"], "3 fork of that": []}
    assert found("rename tests") == {"2 fork": []}
    del files.threads["1 source"]
    assert found("rename") == {"2 fork": ["3 fork of that", "4 fork"]}


def test_pages_give_every_session_once_and_one_huge_session_hides_no_other(files, index):
    for n in range(300):
        files.add(f"{n:03}", ("output", f"common {'filler ' * 50}"), days_ago=n)
    files.add("huge", *["common"] * 1200, days_ago=400)

    results = index.results("common", page=40)

    assert sorted(each.thread.thread_id for each in results) == sorted(files.threads)
    assert [each.score for each in results] == sorted((r.score for r in results), reverse=True)
    assert {(each.matches, len(each.hits)) for each in results} == {(1, 1), (1200, 3)}
    assert len(Reader(index.folder).matches(index.homes, parse("common"), None, "huge")) == 1000


TYPED = st.lists(st.text() | st.sampled_from(['"', " ", "in:", "before:", "9999", "-", "*", "\\"]))


@settings(max_examples=6, suppress_health_check=list(HealthCheck))
@given(st.lists(TYPED.map("".join), min_size=25, max_size=25))
def test_nothing_typed_is_an_error_and_any_word_finds_itself(files, index, texts):
    """Many texts share a commit, which is what takes the time."""
    for text in texts:
        files.add(text or "empty", text)
    index.catch_up()
    reader = Reader(index.folder)

    for text in texts:
        results, _ = reader.find(index.homes, parse(text), 0, len(files.threads))
        if ":" not in text and any(each.isascii() and each.isalnum() for each in text):
            assert text in [result.thread.thread_id for result in results]
