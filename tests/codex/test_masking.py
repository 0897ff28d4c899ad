import pytest

from pilothouse.agents.codex.appserver.native import Status, Thread
from pilothouse.agents.codex.tools import views
from pilothouse.agents.codex.tools.masking import MASK, Masker

PEM = "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nMIIEowIBAAKCAQEA\n"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Authorization: Basic dXNlcjpwYXNzd29yZA==", f"Authorization: Basic {MASK}"),
        ("Bearer abc.DEF-123456789", f"Bearer {MASK}"),
        ("use sk_live_0123456789abcdef", f"use {MASK}"),
        ("secretKey:   hunter2hunter2", f"secretKey:   {MASK}"),
        ('PASSWORD="correct horse battery"', f'PASSWORD="{MASK}"'),
        (r"{\"password\": \"opensesame\"}", rf"{{\"password\": \"{MASK}\"}}"),
        ("postgres://me:pa/ss@db/x", "postgres://db/x"),
        ("[x](https://a.invalid/c?d=1), so", "[x](https://a.invalid/c), so"),
        (PEM + "-----END", f"{MASK}\n-----END"),
        ("[… clipped]\nMIIEow\nAB==\n-----END PRIVATE KEY-----", f"[… clipped]\n{MASK}"),
        ("token = tokenizer2.next_token()", None),
        ("def f(password: Optional[str]):", None),
        ("Bearer authentication is on.", None),
        ("http://localhost:8080/a/@b", None),
        ("-----BEGIN PRIVATE KEY----- starts such a file", None),
    ],
)
def test_secrets_are_masked_and_ordinary_text_is_not(text, masked):
    assert Masker([]).text(text) == (masked or text)


def test_a_thread_tells_no_name_without_raw_access_and_no_half_secret_with_it():
    thread = Thread("id", Status(), "Made from the prompt", "Use " + "k3y" * 500)

    assert {"name", "preview"}.isdisjoint(views.metadata(thread, raw=False))
    assert views.metadata(thread, raw=True)["preview"] == "Use \n[… clipped]"
