import pytest

from pilothouse.channels import news
from pilothouse.channels.push import encryption
from pilothouse.channels.push.channel import MOST_TESTS
from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import Notification
from pilothouse.protocol.levels import LEVELS
from tests.kit.gateway import eventually
from tests.kit.push import push_service
from tests.kit.steps import refused, say


@pytest.fixture
async def push(gateway):
    async with push_service(gateway) as service:
        yield service


async def device(gateway, client, level):
    invitation = await client.invite_device(name=level, level=level)
    return await gateway.connect(invitation.link.rpartition("=")[2])


async def pushed_to(client):
    return [each.name for each in await client.list_devices() if each.push]


async def test_push_is_sent_once_and_ends_with_its_login_or_its_endpoint(
    push, gateway, store, tmp_path
):
    source = store("Confidential first prompt")
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    phone, tablet = await device(gateway, client, "work"), await device(gateway, client, "full")
    desk, former = await push.inbox().subscribe(client), await push.inbox().subscribe(phone)
    gone = await push.inbox().subscribe(tablet)
    assert await pushed_to(client) == ["work", "full"]
    former.status, gone.status = 503, 410

    await client.send(key, f"!approve touch {tmp_path}/confidential")
    await desk.titles(1)
    await gateway.printed("is busy or down")
    renewed = push.inbox()
    renewed.status = 429
    await renewed.subscribe(phone)
    await eventually(lambda: renewed.tries)
    (approval,) = await client.list_approvals()
    assert desk.messages == [
        {
            "tag": approval.id,
            "title": "Approval needed",
            "body": desk.messages[0]["body"],
            "path": f"/chats/{key}",
            "isRequest": True,
        }
    ]
    assert "confidential" not in str(desk.messages).lower()
    assert await pushed_to(client) == ["work"]
    await client.decide(approval.id, "deny")
    await desk.titles(2)
    await gateway.stop()

    former.status = renewed.status = 201
    gateway.configure({"gateway": {"auth": {"token": "another-token-of-enough-length"}}})
    client = await gateway.start()
    assert await renewed.titles(2) == ["Approval needed", "Turn finished"]
    await client.revoke_device("work")
    await client.rename_chat(key, "長" * 200)
    later = await push.inbox().subscribe(client)
    await say(client, key, "!fail")

    assert await later.titles(1) == ["Turn failed"]
    assert [len(each.messages) for each in (desk, former, renewed)] == [2, 0, 2]
    assert gone.tries == 1
    assert desk.signer == later.signer


async def test_an_endpoint_is_checked_and_a_test_says_why_it_failed(push, gateway, client):
    own, elsewhere = push.inbox(), push.inbox()
    place = own.endpoint.removeprefix("https://")
    for endpoint in (
        f"http://{place}",
        f"https://user:word@{place}",
        f"https://{place}\r\nX: y",
        f"https://{place}{'x' * 2048}",
        "https://127.0.0.1:99999/",
        "https://127..1/",
        "",
    ):
        with refused("BAD_PARAMS"):
            await client.subscribe_to_push(endpoint, **own.keys)
    for keys in ({"auth": "short"}, {"p256dh": own.keys["auth"]}, {"p256dh": "é"}, {"p256dh": ""}):
        with refused("BAD_PARAMS"):
            await client.subscribe_to_push(own.endpoint, **own.keys | keys)
    viewer, approver = [await device(gateway, client, level) for level in ("view", "approve")]
    with refused("MISSING_SCOPE"):
        await own.subscribe(viewer)
    with pytest.raises(RefusedError, match="private address"):
        await own.subscribe(approver)

    await own.subscribe(client)
    await approver.unsubscribe_from_push(own.endpoint)
    with refused("NOT_FOUND"):
        await approver.send_test_push(own.endpoint)
    await client.send_test_push(own.endpoint)
    assert await own.titles(1) == ["Notifications are on"]

    async def failure(endpoint):
        with refused("PUSH_FAILED"):
            await client.send_test_push(endpoint)
        return (await client.push_status(endpoint)).problem

    own.location = elsewhere.endpoint
    for status, words in {307: "never followed", 403: "HTTP 403", 500: "down"}.items():
        own.status = status
        assert words in await failure(own.endpoint)
    misnamed = own.endpoint.replace("127.0.0.1", "localhost")
    await client.subscribe_to_push(misnamed, **own.keys)
    assert "certificate" in await failure(misnamed)
    own.status = 404
    await failure(own.endpoint)
    assert not (await client.push_status(own.endpoint)).subscribed
    assert elsewhere.tries == 0

    await elsewhere.subscribe(client)
    for _ in range(MOST_TESTS - 6):
        await client.send_test_push(elsewhere.endpoint)
    with refused("RATE_LIMITED"):
        await client.send_test_push(elsewhere.endpoint)


def test_who_only_approves_hears_only_of_requests():
    request = Notification("1", "Approval needed", "Parser", "/chats/1", is_request=True)
    ending = Notification("2", "Turn failed", "Parser", "/chats/1")
    approver = LEVELS["approve"].scopes

    assert news.for_scopes(ending, approver) is None
    assert news.for_scopes(request, approver).path == "/needs-you"
    assert news.for_scopes(request, ["operator.approvals"]).body == ""
    assert news.for_scopes(request, LEVELS["view"].scopes) is None


def test_the_contact_is_always_a_name_on_the_internet():
    assert encryption.contact("https://desk.tail1.ts.net:8443/") == "https://desk.tail1.ts.net"
    for name in ("localhost", "127.0.0.1", "[::1]", "desk", "desk.local", "desk.home.arpa"):
        assert encryption.contact(f"https://{name}:18889") == "https://example.com"
