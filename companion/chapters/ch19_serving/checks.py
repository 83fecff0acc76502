"""Checkers for chapter 19."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any

from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    RunContextWrapper,
    Runner,
    SQLiteSession,
    function_tool,
)
from agents.testing import ModelStep, assistant_message
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from companion.chapters.ch19_serving.browser import Received, post
from companion.checking import kit
from companion.checking.registry import PREDICTIONS, exercise, function_of
from companion.render.messages import Hint, phrase, tr

_HELLO = {"text": "My mug is broken."}
_STATUS = phrase("the status is {value}")
_PAID = phrase("the refunds paid are {value}")
_EVENTS = phrase("the browser gets the events {value}")
_AT_ONCE = Hint("held-back", "Send each piece when it arrives. Do not wait for the run to end.")


class _Desk:
    """An agent on a script. Its step `slow` waits for `go_on`."""

    def __init__(self, *steps: Any, approval: bool = False) -> None:
        self.paid: list[int] = []
        self.waiting, self.go_on = asyncio.Event(), asyncio.Event()

        @function_tool(needs_approval=approval)
        async def refund(cents: int) -> str:
            self.paid.append(cents)
            return "Paid."

        self.model = kit.script(
            *(ModelStep.respond(self._slow) if s == "slow" else s for s in steps)
        )
        self.agent = Agent[Any](name="After Sales", tools=[refund], model=self.model)

    async def _slow(self, call: Any) -> list[Any]:
        self.waiting.set()
        await self.go_on.wait()
        return [assistant_message("It is\n\npaid.")]


def _says_then_pays() -> list[Any]:
    return [assistant_message("One moment."), *kit.calls("refund", cents=1200)]


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


async def _soon(condition: Callable[[], object]) -> bool:
    for _ in range(100):
        if condition():
            return True
        await asyncio.sleep(0.01)
    return False


async def _post(app: Any, path: str, body: Any, **options: Any) -> Received:
    """A request in which an exception from the learner's app is a crash."""
    received = await post(app, path, body, **options)
    if received.error:
        raise received.error
    return received


async def _watch_a_reply(app: Any, desk: _Desk) -> Received:
    kit.trying(tr("a model that says one thing, pays a refund, and is slow to say the next"))
    received = Received()
    request = asyncio.create_task(_post(app, "/chat", _HELLO, into=received))
    await _soon(lambda: received.events or request.done())
    early = received.events
    desk.go_on.set()
    await request
    kit.expect_equal(
        received.status,
        200,
        says=_STATUS,
        hint=Hint("no-route", "The route is POST /chat."),
    )
    kit.expect_equal(
        early,
        [_text("One moment.")],
        says=phrase("before the run ends, the browser has {value}"),
        hint=_AT_ONCE
        if not early
        else Hint("other-events", "Send only the text, in the task's form."),
    )
    kit.expect_equal(
        received.media_type,
        "text/event-stream",
        says=phrase("the response's media type is {value}"),
        hint=Hint("media-type", "Browsers and proxies recognise events by their `media_type`."),
    )
    kit.expect_equal(
        desk.model.calls[0].input[-1]["content"],
        _HELLO["text"],
        says=phrase("the model is asked {value}"),
        hint=Hint("other-message", 'Run the agent on the "text" of the body.'),
    )
    return received


@exercise("serving-status", "predict", PREDICTIONS)
async def status(answer: dict[str, Any]) -> None:
    async def status_of(streamed: bool, agent: Agent[Any], body: Any) -> int | None:
        async def chat(request: Any) -> Response:
            text = (await request.json())["text"]
            if not streamed:
                return JSONResponse((await Runner.run(agent, text)).final_output)
            result = Runner.run_streamed(agent, text)
            return StreamingResponse(event.type async for event in result.stream_events())

        app = Starlette(routes=[Route("/chat", chat, methods=["POST"])])
        return (await post(app, "/chat", body)).status

    async def trip(*arguments: Any) -> GuardrailFunctionOutput:
        return GuardrailFunctionOutput(None, tripwire_triggered=True)

    guarded = replace(_Desk().agent, input_guardrails=[InputGuardrail(trip, run_in_parallel=False)])
    asking = _Desk(kit.calls("refund", cents=1), approval=True).agent
    kit.expect_choices(answer, [200, 422, 500])
    kit.expect_predictions(
        answer,
        {
            "whole: an input guardrail trips": (
                await status_of(False, guarded, _HELLO),
                Hint("tripwire-raises", "A tripwire is an exception, and Starlette knows no SDK."),
            ),
            "streamed: an input guardrail trips": (
                await status_of(True, guarded, _HELLO),
                Hint("status-first", "How much of the run has happened when run_streamed returns?"),
            ),
            "whole: a tool needs approval": (
                await status_of(False, asking, _HELLO),
                Hint("pause-returns", "Does a run that pauses raise, or return?"),
            ),
            "streamed: the request has no text": (
                await status_of(True, guarded, {}),
                Hint("no-validation", "Nothing validates the body. When is it read?"),
            ),
        },
    )


@exercise("serving-stream", "build", function_of("agent"))
async def stream(streaming_app: Any) -> None:
    desk = _Desk(_says_then_pays(), "slow")
    received = await _watch_a_reply(streaming_app(desk.agent), desk)
    kit.expect_equal(
        received.events,
        [_text("One moment."), _text("It is\n\npaid."), {"type": "done"}],
        says=_EVENTS,
        hint=Hint("no-done", "Send each piece of text, and then one last event."),
    )

    kit.trying(tr("a refund that needs approval"))
    desk = _Desk(kit.calls("refund", cents=64900), approval=True)
    kit.expect_equal(
        (await _post(streaming_app(desk.agent), "/chat", _HELLO)).events,
        [{"type": "waiting"}],
        says=_EVENTS,
        hint=Hint("missed-pause", "A paused run ends its stream as usual. Look at the result."),
    )

    kit.trying(tr("a model whose second call fails"))
    desk = _Desk(_says_then_pays(), ConnectionError("The key sk-123 is wrong."))
    kit.expect_equal(
        (await post(streaming_app(desk.agent), "/chat", _HELLO)).events,
        [_text("One moment."), {"type": "error"}],
        says=_EVENTS,
        hint=Hint("no-error-event", "Catch any exception, and send the error event and no more."),
    )


@exercise("serving-hang-up", "repair", function_of("agent", "session"))
async def hang_up(lasting_app: Any) -> None:
    desk = _Desk(_says_then_pays(), "slow", _says_then_pays(), "Again.")
    received = await _watch_a_reply(lasting_app(desk.agent, SQLiteSession("ada")), desk)
    kit.expect_equal(
        [each for each in received.events if "text" in each],
        [_text("One moment."), _text("It is\n\npaid.")],
        says=_EVENTS,
        hint=_AT_ONCE,
    )
    kit.expect_equal(
        desk.paid, [1200], says=_PAID, hint=Hint("ran-twice", "Start one run for a request.")
    )

    kit.trying(tr("a customer who leaves after the refund is paid, before the model replies"))
    desk, session = _Desk(kit.calls("refund", cents=1200), "slow"), SQLiteSession("ben")
    await _post(lasting_app(desk.agent, session), "/chat", _HELLO, leave=desk.waiting)
    desk.go_on.set()
    for _ in range(100):
        if saved := "It is" in str(await session.get_items()):
            break
        await asyncio.sleep(0.01)
    kit.expect(
        saved,
        expected=tr("the reply is in the session"),
        got=tr("it is not"),
        hint=Hint("run-cancelled", "Give the run the session, and read it outside the response."),
    )

    kit.trying(tr("a model that fails"))
    app = lasting_app(_Desk(ConnectionError("Down.")).agent, SQLiteSession("chen"))
    request = asyncio.create_task(post(app, "/chat", _HELLO))
    ended = await _soon(request.done)
    request.cancel()
    kit.expect(
        ended,
        expected=tr("the stream ends"),
        got=tr("the browser is still waiting"),
        hint=Hint("endless-stream", "End the stream however the run's task ends."),
    )


@exercise("serving-hold-back", "build", function_of("pieces", "is_forbidden"))
async def hold_back(checked: Any) -> None:
    async def sent_after_each(*pieces: str) -> list[str]:
        kit.trying(tr("the pieces {pieces}, where 'I promise' is forbidden", pieces=list(pieces)))
        sent, history = "", []

        async def arriving() -> AsyncIterator[str]:
            for piece in pieces:
                yield piece
                history.append(sent)

        async for text in checked(arriving(), lambda text: "I promise" in text):
            sent += text
        return [each.strip() for each in [*history, sent]]

    kit.expect_equal(
        await sent_after_each("It is 12.", "50. Go", "od?", " Yes! Oh! B", "ye"),
        ["", "It is 12.50.", "It is 12.50.", "It is 12.50. Good? Yes! Oh!"]
        + ["It is 12.50. Good? Yes! Oh!", "It is 12.50. Good? Yes! Oh! Bye"],
        says=phrase("the text sent after each piece, and at the end, is {value}"),
        hint=Hint("wrong-moment", "Send all complete sentences at once, and the rest at the end."),
    )
    for pieces in [("Hi. ", "I pro", "mise it. ", "Bye. "), ("Hi. ", "I promise it")]:
        kit.expect_equal(
            (await sent_after_each(*pieces))[-1],
            "Hi.",
            says=phrase("the text sent is {value}"),
            hint=Hint("leaked-text", "Check all the text so far before each yield, the last too."),
        )


@exercise("serving-own-session", "repair", function_of("agent", "tokens", "session_for"))
async def own_session(private_app: Any) -> None:
    model = kit.script(*["Noted."] * 40)
    joints = ["", "-", ":", "/", "_", " ", ".", "|"]
    tokens = {f"Bearer {n}": name for n, name in enumerate(["ada", *(f"ada{j}x" for j in joints)])}
    sessions: dict[str, SQLiteSession] = defaultdict(lambda: SQLiteSession("check"))

    def customer(context: RunContextWrapper[Any], agent: Any) -> str:
        return str(context.context)

    agent = Agent[Any](name="Clerk", instructions=customer, model=model)
    app = private_app(agent, tokens, sessions.__getitem__)

    async def say(token: str | None, conversation: str, text: str) -> Received:
        body = {"customer": "ben", "conversation": conversation, "text": text}
        return await _post(app, "/chat", body, headers={"Authorization": token} if token else {})

    def expect_history(texts: list[str], hint: Hint) -> None:
        asked = [item["content"] for item in model.calls[-1].input if item["role"] == "user"]
        kit.expect_equal(asked, texts, says=phrase("the model is sent {value}"), hint=hint)

    for token in (None, "Bearer forged"):
        kit.trying(tr("a request whose Authorization header is {token!r}", token=token))
        kit.expect_equal(
            ((await say(token, "1", "Hi")).status, len(model.calls)),
            (401, 0),
            says=phrase("the status and the number of model calls are {value}"),
            hint=Hint("no-log-in", "Look the header up in `tokens` before anything runs."),
        )

    kit.trying(tr("ada's token, with a body that says the customer is ben"))
    reply = await say("Bearer 0", "1", "First")
    kit.expect_equal(
        (reply.status, reply.text, [call.system_instructions for call in model.calls]),
        (200, '"Noted."', ["ada"]),
        says=phrase("the status, the body and the contexts of the runs are {value}"),
        hint=Hint("body-trusted", "The customer comes from the header alone."),
    )
    kit.trying(tr("ada writes in a second conversation, and then in her first again"))
    apart = Hint("one-history", "The session's id depends on the customer and the conversation.")
    await say("Bearer 0", "2", "Second")
    expect_history(["Second"], apart)
    await say("Bearer 0", "1", "Again")
    expect_history(["First", "Again"], apart)

    for number, joint in enumerate(joints, 1):
        kit.trying(tr("the customer {name!r} writes in conversation '1'", name=f"ada{joint}x"))
        await say(f"Bearer {number}", "1", "Secret")
        expect_history(["Secret"], apart)
        kit.trying(
            tr(
                "after {name!r} wrote in conversation '1', ada opens conversation {other!r}",
                name=f"ada{joint}x",
                other=f"x{joint}1",
            )
        )
        await say("Bearer 0", f"x{joint}1", "Mine")
        expect_history(["Mine"], Hint("joined-ids", "Two different pairs gave the same id."))


@exercise("serving-approve", "repair", function_of("agent", "paused"))
async def approve(approving_app: Any) -> None:
    steps = [kit.calls("refund", cents=cents) for cents in (8900, 64900)]
    desk = _Desk(*steps, "Done.", "Done.", "Done.", approval=True)
    results = {ticket: await Runner.run(desk.agent, "Money back") for ticket in ("T1", "T2")}
    shown = results["T1"].interruptions[0].arguments
    paused = {ticket: result.to_state().to_string() for ticket, result in results.items()}
    app = approving_app(desk.agent, paused)

    async def click(ticket: str) -> Received:
        return await _post(app, "/approvals", {"ticket": ticket, "arguments": shown})

    kit.trying(tr("approving 8900 cents on a ticket that waits for 64900"))
    refused, bound = await click("T2"), Hint("unbound", "Compare the arguments before you approve.")
    kit.expect_equal(desk.paid, [], says=_PAID, hint=bound)
    kit.expect_equal(refused.status, 409, says=_STATUS, hint=bound)
    kit.expect_equal(
        sorted(paused),
        ["T1", "T2"],
        says=phrase("the tickets waiting are {value}"),
        hint=Hint("ticket-lost", "A refused decision must leave the ticket as it was."),
    )

    kit.trying(tr("two clicks on the right call, at the same time"))
    both = await asyncio.gather(click("T1"), click("T1"))
    kit.expect_equal(
        desk.paid,
        [8900],
        says=_PAID,
        hint=Hint("double-click", "Take the ticket, then approve the call and resume the run."),
    )
    kit.expect(
        (200, '"Done."') in [(each.status, each.text) for each in both],
        expected=tr("one click gets the final output"),
        got=repr(both),
        hint=Hint("no-output", "Answer with the resumed run's `final_output`."),
    )
    for ticket in ("T1", "T3"):
        kit.trying(tr("a click on {ticket}, which is not waiting", ticket=ticket))
        kit.expect_equal(
            (await click(ticket)).status,
            404,
            says=_STATUS,
            hint=Hint("not-waiting", "A ticket that is unknown, or already decided, is not found."),
        )
