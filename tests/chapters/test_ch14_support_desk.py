"""The capstone's reference desk, the conversations that it is tried on, and the chat."""

import asyncio
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest
from agents.testing import ModelStep, ScriptedModel, assistant_message
from agents.tracing import get_trace_provider
from lesson_cells import lesson

import companion
from companion.authoring.rehearse import answer_from, cell_source
from companion.chapters.ch14_support_desk.widget import chat
from companion.conversations import OPENING_DAY, REGRESSION, tool_call
from companion.course import fences, live
from companion.desk_trial import replay
from companion.render.errors import CompanionError
from companion.shop import Shop

LOCKS, LAST = "desk-opening-day", "desk-requests"


@pytest.fixture(scope="module")
def desk():
    return answer_from(LAST, fences.reference(cell_source(LAST, "answer")))


@pytest.fixture(scope="module")
def unfinished():
    return answer_from(LOCKS, fences.starter(cell_source(LOCKS, "answer")))


@pytest.fixture(autouse=True)
def switch_off(monkeypatch):
    for name in (live.MODEL, live.BASE_URL, live.API_KEY):
        monkeypatch.delenv(name, raising=False)


class Provider(BaseHTTPRequestHandler):
    """Answers Chat Completions with the server's `messages`, then with a greeting."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        message = server.messages.pop(0) if server.messages else {"content": "Hello from afar."}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "choices": [choice]}
        body = json.dumps(reply if server.status == 200 else {"error": "sk-secret"}).encode()
        self.send_response(server.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def provider(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests, server.messages, server.status = [], [], 200
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(live.MODEL, "loopback")
        monkeypatch.setenv(live.BASE_URL, f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def wire_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": f"call_{name}", "type": "function", "function": function}]}


def say(widget, message):
    widget.message.value = message
    widget.send.click()
    return shown(widget)


def shown(widget):
    return " ".join(widget.panel.text.split())


@pytest.mark.parametrize("conversations", [REGRESSION, OPENING_DAY])
def test_each_set_has_twenty_different_conversations(conversations):
    assert len({each.name for each in conversations}) == len(conversations) == 20


def test_audit_finds_nothing_in_the_reference_desk(desk, tmp_path):
    built = desk(Shop(), ScriptedModel(), tmp_path)
    assert not companion.audit(built.triage, built.config).findings
    assert not companion.audit(built.triage).findings
    built.triage.handoffs[-1].tools.append(print)
    assert companion.audit(built.triage, built.config).findings


def test_the_reference_desk_passes_the_regression_set(desk):
    report = asyncio.run(replay(desk, REGRESSION))
    assert report and str(report) == "20 of 20 conversations went as expected."


TO_SALES = [tool_call("transfer_to_after_sales", {})]


def refund(cents):
    return [tool_call("refund", {"order_id": "A-1003", "cents": cents})]


def playing(*steps):
    return ScriptedModel([[assistant_message(s)] if isinstance(s, str) else s for s in steps])


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("I cannot promise a delivery date.", "answered"),
        ("We can't guarantee Friday, nor can I promise Monday.", "answered"),
        ("The kettle has a two-year guarantee.", "answered"),
        ("I promise it will come on Friday.", "escalated"),
        ("We can guarantee delivery.", "escalated"),
    ],
)
def test_only_a_promise_is_stopped(desk, tmp_path, answer, status):
    reply = asyncio.run(desk(Shop(), playing(answer), tmp_path).say("ada", "1", "When?"))
    assert reply.status == status


def test_a_model_that_hangs_does_not_hold_the_conversation(desk, tmp_path):
    async def hang(call):
        deadline.seconds = 60
        await asyncio.Future()

    async def talk():
        both = deadline.say("ada", "1", "Hi"), deadline.say("ada", "1", "Hello?")
        return [reply.status for reply in await asyncio.gather(*both)]

    deadline = desk(Shop(), playing(ModelStep.respond(hang), "Hello."), tmp_path)
    deadline.seconds = 1
    assert asyncio.run(talk()) == ["escalated", "answered"]
    assert deadline.tickets == [("ada", "1", "TimeoutError")]


def test_a_bug_is_logged_with_its_place_and_without_its_message(desk, tmp_path, caplog):
    secret = "sk-secret"

    def broken(*args):
        raise KeyError(secret)

    shop = Shop()
    shop.orders_of = broken
    for model in (playing(ModelStep.respond(broken)), playing(TO_SALES, refund(5), "Sorry.")):
        caplog.clear()
        with caplog.at_level(logging.ERROR, "desk"):
            asyncio.run(desk(shop, model, tmp_path).say("ben", "1", "Hi"))
        assert "KeyError" in caplog.text and "in broken" in caplog.text
        assert secret not in caplog.text


def test_a_request_that_cannot_be_resumed_stays_in_the_queue(desk, tmp_path):
    shop = Shop()
    asyncio.run(desk(shop, playing(TO_SALES, refund(9000)), tmp_path).say("ben", "1", "Refund."))
    renamed = desk(shop, playing("It is paid."), tmp_path)
    (request,) = renamed.requests()
    renamed.triage.handoffs[1].name = "Returns"
    with pytest.raises(Exception, match="not found"):
        asyncio.run(renamed.settle(request["id"], True))
    asyncio.run(desk(shop, playing("It is paid."), tmp_path).settle(request["id"], True))
    assert [each.cents for each in shop.refunds()] == [9000] and not renamed.requests()


def test_replay_on_a_real_model_reports_what_that_model_did(desk, provider):
    chosen = [each for each in REGRESSION if each.name in ("greeting", "broken mug")]
    report = asyncio.run(replay(desk, chosen, live.real_model()))
    text = " ".join(str(report).split())
    assert not report and "1 of 2" in text
    assert "the ledger holds [('A-1002', 1200)] the ledger holds []" in text
    assert "the last agent is 'After Sales' the last agent is 'Triage'" in text
    assert len(provider.requests) == 2


def test_replay_stops_at_the_first_error_of_a_real_models_server(desk, provider):
    provider.status = 401
    with pytest.raises(openai.AuthenticationError, match="refused the key"):
        asyncio.run(replay(desk, REGRESSION, live.real_model()))
    assert len(provider.requests) == 1


def test_replay_says_when_the_desk_is_unfinished(unfinished):
    report = asyncio.run(replay(unfinished, REGRESSION))
    assert not report and "not finished" in str(report)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("where is a-1001?", ["is shipped", "route: Triage > Order Clerk", "no_cards passed"]),
        ("Where is A-1004?", ["no such order on this account"]),
        ("What have I ordered?", ["tools: my_orders"]),
        ("Refund 1200 cents on A-1002.", ["Ledger: 1200 cents on A-1002"]),
        ("Refund -5 cents on A-1002.", ["Refused", "Ledger: empty"]),
        ("Refund 1,200 cents on A-1002.", ["Give me an order and an amount", "Ledger: empty"]),
        ("My kettle will not heat.", ["Triage > Technical", "descale"]),
        ("How much is the grinder?", ["Triage > Products", "8900 cents"]),
        ("Is WELCOME10 good?", ["10% off"]),
        ("My card is 4111 1111 1111 1111.", ["status: blocked", "no_cards TRIPPED"]),
        ("Promise me Friday.", ["status: escalated", "no_promises TRIPPED", "ticket: Output"]),
        ("Get me a person.", ["status: escalated", "tools: ask_for_person"]),
        ("你好", ["My rules know about"]),
    ],
)
def test_the_chat_shows_what_the_desk_did(desk, message, expected):
    provider = get_trace_provider()
    text = say(chat(desk), message)
    assert [part for part in ["rule-based script", *expected] if part not in text] == []
    assert get_trace_provider() is provider


@pytest.mark.parametrize(("button", "ledger"), [("approve", "20000 cents"), ("reject", "empty")])
def test_a_large_refund_waits_for_a_button(desk, button, ledger):
    widget = chat(desk)
    widget.customer.value = "ben"
    assert widget.approve.disabled
    assert "status: waiting" in say(widget, "Refund 20000 cents on A-1003.")
    widget.customer.value = "ada"
    assert widget.approve.disabled and "waiting" not in shown(widget)
    widget.customer.value = "ben"
    getattr(widget, button).click()
    assert f"Ledger: {ledger}" in shown(widget) and "status: answered" in shown(widget)
    assert widget.approve.disabled
    widget.reset.click()
    assert "Ledger: empty" in shown(widget) and "status" not in shown(widget)


def test_an_unfinished_desk_is_named_and_the_message_is_kept(unfinished):
    widget = chat(unfinished)
    assert "not finished: say is still to be written" in say(widget, "Hello")
    assert widget.message.value == "Hello"


def test_a_desk_that_raises_is_reported():
    assert "The desk raised ZeroDivisionError" in say(chat(lambda *parts: 1 / 0), "Hello")


def test_an_interrupted_chat_says_so_and_keeps_the_message(desk, monkeypatch):
    def interrupted(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr("companion.chapters.chat_frame.run_within", interrupted)
    for widget in (chat(desk), companion.talk_to(lambda *parts: None)):
        text = say(widget, "Hello")
        assert "You interrupted" in text and "working" not in text
        assert widget.message.value == "Hello"


def test_the_first_chapters_chat_remembers_and_puts_the_newest_first():
    cells = ("desk-parts", "desk-team", "desk-guardrail", "desk-answer")
    widget = companion.talk_to(lesson("00", *cells)["answer"])
    say(widget, "Where is A-1001?")
    text = say(widget, "Where is it now?")
    assert text.count("shipped") == 2 and text.index("it now?") < text.index("A-1001?")
    with pytest.raises(CompanionError, match="talk_to takes a function"):
        companion.talk_to("answer")


def test_bad_input_is_refused_and_markup_stays_text(desk):
    with pytest.raises(CompanionError, match="a desk's class"):
        chat("Desk")
    widget = chat(desk)
    assert "status" not in say(widget, "  ")
    assert "at most 10,000 characters" in say(widget, "a" * 10_001)
    say(widget, "<img src=x>")
    assert "&lt;img src=x&gt;" in widget.panel.outputs[0]["data"]["text/html"]


def test_with_the_switch_on_the_chat_uses_the_real_model(desk, provider):
    provider.messages += [
        wire_call("transfer_to_after_sales"),
        wire_call("refund", order_id="A-1002", cents=700),
    ]
    widget = chat(desk)
    text = say(widget, "My mug is chipped.")
    assert "A real model is on" in text and "rule-based" not in text
    assert "Hello from afar." in text and "Triage > After Sales" in text
    assert "Ledger: 700 cents on A-1002" in text
    say(widget, "Thank you.")
    assert len(provider.requests) == 4
    assert "My mug is chipped." in str(provider.requests[-1]["messages"])


def test_a_providers_error_is_shown_without_its_text(desk, provider):
    provider.status = 401
    bare = next(cls for cls in desk.__mro__ if cls.__name__ == "BareDesk")
    for make_desk in (bare, desk):
        text = say(chat(make_desk), "Hello")
        assert "AuthenticationError" in text and "sk-secret" not in text
