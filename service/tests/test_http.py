"""The routes, called with no server."""

import json

import pytest

JSON = {"content-type": "application/json"}


async def send(client, text):
    response = await client.post("/messages", json={"id": "1", "text": text})
    return [json.loads(line[6:]) for line in response.text.splitlines() if line[:6] == "data: "]


async def test_a_reply_streams_and_only_its_customer_can_read_it(browser):
    ada, ben = await browser("ada"), await browser("ben")
    events = await send(ada, "What have I ordered?")
    assert [event["type"] for event in events] == ["agent", "agent", "text", "done"]
    assert (await ada.get("/messages")).json()[0]["reply"] == events[-1]["reply"]
    assert (await ben.get("/messages")).json() == []


async def test_a_failure_after_the_first_byte_is_an_event_with_no_detail(browser, desk, script):
    script(desk, RuntimeError("The key sk-123 is wrong"))
    events = await send(await browser("ada"), "Hello")
    assert events[-1]["status"] == "failed" and "sk-123" not in str(events)


async def test_only_a_supervisor_decides(browser, ledger):
    ben, sam = await browser("ben"), await browser("sam", "supervisor")
    await send(ben, "Refund 8900 cents on A-1003.")
    (shown,) = (await sam.get("/approvals")).json()
    decision = {name: shown[name] for name in ("customer", "id", "call")} | {"approved": True}
    for client, status in [(await browser(), 401), (ben, 403)]:
        assert (await client.get("/approvals")).status_code == status
        assert (await client.post("/approvals", json=decision)).status_code == status
    assert await ledger() == []
    await sam.post("/approvals", json=decision)
    assert "Refunded 8900" in (await ben.get("/messages")).json()[0]["reply"]


@pytest.mark.parametrize("name", ["ada", "nobody"])
async def test_a_wrong_password_opens_nothing(browser, name):
    await browser("ada")
    client = await browser()
    assert (await client.post("/login", json={"name": name, "password": ""})).status_code == 401
    assert (await client.get("/messages")).status_code == 401


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        ('{"id": "1", "text": "Hi", "customer": "ben"}', JSON, 422),
        ('{"id": "1", "text": " "}', JSON, 422),
        ('{"id": "1", "text": "a\\u0000"}', JSON, 422),
        ('{"id": "1", "text": "\\ud800"}', JSON, 422),
        (b"\xff{", JSON, 422),
        pytest.param("[" * 5000, JSON, 422, id="deep"),
        pytest.param(json.dumps({"id": "1", "text": "a" * 4001}), JSON, 422, id="long"),
        pytest.param("a" * 100_000, JSON, 413, id="huge"),
        ('{"id": "1", "text": "Hi"}', {"content-type": "text/plain"}, 415),
    ],
)
async def test_a_bad_request_is_refused(browser, body, headers, status):
    ada = await browser("ada")
    assert (await ada.post("/messages", content=body, headers=headers)).status_code == status
    assert (await ada.get("/messages")).json() == []
