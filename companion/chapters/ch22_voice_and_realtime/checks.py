"""Checkers for chapter 22."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from agents import (
    Agent,
    GuardrailFunctionOutput,
    OutputGuardrail,
    RunContextWrapper,
    function_tool,
    realtime,
)
from agents.lifecycle import AgentHooksBase
from agents.realtime import RealtimeAgent
from agents.testing import assistant_message

from companion.chapters.ch22_voice_and_realtime.line import call
from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr

_SORRY = "Sorry, I cannot say more about that."


def _guardrail(seen: list[Any]) -> OutputGuardrail[Any]:
    """Trips on a promise, raises on a crash and never answers when it hears a pause."""

    async def no_promises(context: Any, agent: Any, text: str) -> GuardrailFunctionOutput:
        seen.append((context.context, agent.name, text))
        if "crash" in text:
            raise ConnectionError("The checking service is down.")
        await asyncio.sleep(60 if "pause" in text else 0)
        return GuardrailFunctionOutput("a date", tripwire_triggered="guarantee" in text)

    return OutputGuardrail(no_promises)


def _cashier(paid: list[str]) -> RealtimeAgent[Any]:
    @function_tool(needs_approval=True)
    async def refund(order_id: str) -> str:
        paid.append(order_id)
        return "Refunded."

    return RealtimeAgent(name="Clerk", tools=[refund])


@exercise("voice-session-rules", "predict", PREDICTIONS)
async def session_rules(answer: dict[str, Any]) -> None:
    seen: list[Any] = []
    hooked = []

    class Hooks(AgentHooksBase[Any, Any]):
        async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
            hooked.append(tool)

    @function_tool
    async def look_up_order() -> str:
        return "shipped"

    triage: RealtimeAgent[Any] = RealtimeAgent(
        name="Triage",
        tools=[look_up_order],
        handoffs=[RealtimeAgent(name="Clerk")],
        output_guardrails=[_guardrail(seen)],
        hooks=Hooks(),
    )
    async with call(triage) as line:
        await line.say(*["Well, ah. "] * 32)
        runs = len(seen)
        await line.say("crash")
        tripped = bool(line.trips)
        await line.ask("look_up_order")
        await line.ask("transfer_to_clerk")
        await line.say("Clerk here.")
    kit.expect_predictions(
        answer,
        {
            "times the guardrail runs": (
                runs,
                Hint("debounce", "Guardrails run as the text grows, and when the reply ends."),
            ),
            "a guardrail that raises trips": (
                tripped,
                Hint("raising-guardrail", "Read what the session does with an exception."),
            ),
            "Triage's guardrail reads Clerk": (
                seen[-1][-1] == "Clerk here.",
                Hint("whose-guardrail", "Ask which agent's guardrails check a reply."),
            ),
            "times the hook is called": (
                len(hooked),
                Hint("realtime-hooks", "A field can exist although nothing reads it."),
            ),
        },
    )


@exercise("voice-find-approval", "find", NAME)
async def find_approval(answer: Any) -> None:
    with watch() as run:
        async with call(_cashier([])) as line:
            await line.ask("refund", order_id="A-1002")
    kit.expect_function(
        answer,
        run,
        run.callers("RealtimeSession._function_needs_approval"),
        expected=tr("the method that stores the waiting call and makes the event"),
        hint=Hint("other-method", "Look for `RealtimeToolApprovalRequired` in its source."),
    )


@exercise("voice-talk-over", "repair", function_of("session", "speaker"))
async def talk_over(play_call: Any) -> None:
    agent: RealtimeAgent[Any] = RealtimeAgent(name="Clerk", output_guardrails=[_guardrail([])])
    async with call(agent, lambda *both: kit.settled(play_call(*both))) as line:

        def expect(wanted: list[str], hint: Hint) -> None:
            says = phrase("the speaker gets the calls {value}")
            kit.expect_equal(line.heard, wanted, says=says, hint=hint)
            line.heard.clear()

        kit.trying(tr("a reply that nobody interrupts"))
        await line.say("It has ", "shipped.")
        expect(
            ["play(b'It has ')", "play(b'shipped.')"],
            Hint("whole-reply", "Play the bytes of each piece, and let a finished reply play out."),
        )
        kit.trying(tr("the caller interrupts"))
        await line.emit(realtime.RealtimeModelAudioInterruptedEvent("reply_1", 0))
        expect(["clear()"], Hint("talks-over", "Which event says that the caller spoke?"))
        kit.trying(tr("a reply that trips a guardrail"))
        await line.say("I guarantee it.")
        expect(
            ["play(b'I guarantee it.')", "clear()"],
            Hint("plays-tripped", "The session cannot take back sound that the speaker holds."),
        )
        kit.trying(tr("an error event, and then another reply"))
        await line.emit(realtime.RealtimeModelErrorEvent("busy"))
        await line.say("Yes?")
        expect(
            ["report('busy')", "play(b'Yes?')"],
            Hint("error-ends-call", "Report the event's `error`, and keep reading events."),
        )


@exercise("voice-fail-closed", "build", function_of("guardrail", "seconds"))
async def fails_closed(fail_closed: Any) -> None:
    def plain(context: Any, agent: Any, text: str) -> GuardrailFunctionOutput:
        return GuardrailFunctionOutput(None, tripwire_triggered=False)

    async def trips(guardrail: OutputGuardrail[Any], text: str, seconds: float = 30) -> list[Any]:
        before = dict(vars(guardrail))
        wrapped = await kit.settled(fail_closed(guardrail, seconds))
        kit.expect_instance(wrapped, OutputGuardrail, returned_by="fail_closed")
        kit.expect(
            vars(guardrail) == before,
            expected=tr("the original guardrail is as it was"),
            got=tr("it has changed"),
            hint=Hint("changed-original", "Make a new `OutputGuardrail`."),
        )
        kit.expect_equal(
            wrapped.get_name(),
            guardrail.get_name(),
            says=phrase("the guardrail's name is {value}"),
            hint=Hint("lost-name", "The model is told the name. A guardrail's `name` can be None."),
        )
        agent: RealtimeAgent[Any] = RealtimeAgent(name="Clerk", output_guardrails=[wrapped])
        async with call(agent, context="ada") as line:
            await line.say(text)
            if "pause" in text:
                await line.until(lambda: line.trips or seconds > 1)
        if not line.trips and "Hello" in text:
            # The session hides an exception, which would look like a verdict of safe.
            result = await wrapped.run(RunContextWrapper("ada"), agent, text)
            kit.expect_instance(result.output, GuardrailFunctionOutput, returned_by="guardrail")
        return line.trips

    seen: list[Any] = []
    original = _guardrail(seen)
    verdict = Hint("other-verdict", "Run the original with all three arguments. Return its output.")
    either_kind = Hint("only-async", "`OutputGuardrail.run` handles both kinds of function.")
    raised = Hint("fails-open", "The session skips a guardrail that raises. Catch the exception.")
    slow = Hint("no-time-limit", "Give the original `seconds` to answer, no more and no less.")
    for guardrail, text, seconds, wanted, hint in [
        (original, "Hello.", 30, False, verdict),
        (original, "I guarantee it.", 30, True, verdict),
        (OutputGuardrail(plain, name="plain_def"), "Hello.", 30, False, either_kind),
        (original, "This makes the check crash.", 30, True, raised),
        (original, "This makes the check pause.", 0.01, True, slow),
    ]:
        name = guardrail.get_name()
        kit.trying(tr("the guardrail {name}, on the reply {text!r}", name=name, text=text))
        results = await trips(guardrail, text, seconds)
        kit.expect_equal(bool(results), wanted, says=phrase("it trips: {value}"), hint=hint)
        if "guarantee" in text:
            kit.expect_equal(
                seen[-1],
                ("ada", "Clerk", text),
                says=phrase("the original gets the context, agent and text {value}"),
                hint=verdict,
            )
            kit.expect_equal(
                results[0].output.output_info,
                "a date",
                says=phrase("`output_info` is {value}"),
                hint=verdict,
            )


@exercise("voice-live-approval", "repair", function_of("session", "speaker", "ask", "seconds"))
async def live_approval(handle_call: Any) -> None:
    paid: list[str] = []
    open_questions: dict[str, asyncio.Future[bool]] = {}

    async def ask(event: Any) -> bool:
        order_id = json.loads(event.arguments)["order_id"]
        open_questions[order_id] = asyncio.get_running_loop().create_future()
        return await open_questions[order_id]

    def phone(seconds: float) -> Any:
        return call(_cashier(paid), lambda *both: kit.settled(handle_call(*both, ask, seconds)))

    async def request(line: Any, order_id: str) -> None:
        await line.ask("refund", order_id=order_id)
        kit.expect(
            order_id in open_questions,
            expected=tr("the supervisor is asked about {order}", order=order_id),
            got=tr("nobody was asked"),
            hint=Hint("not-asked", "Ask about each call. A decision covers only that call."),
        )

    def expect_decided(line: Any, answered: int, orders: list[str], hint: Hint) -> None:
        kit.expect_equal(paid, orders, says=phrase("the orders refunded are {value}"), hint=hint)
        kit.expect_equal(
            len(line.tool_outputs),
            answered,
            says=phrase("the number of calls that the model has an answer to is {value}"),
            hint=hint,
        )

    async with phone(30) as line:
        kit.trying(tr("the model speaks while two questions are open"))
        await request(line, "A-1001")
        await line.say("One moment.")
        kit.expect_equal(
            line.heard,
            ["play(b'One moment.')"],
            says=phrase("the speaker gets the calls {value}"),
            hint=Hint("blocked-loop", "Nothing reads the events while the loop waits for `ask`."),
        )
        await request(line, "A-1002")
        kit.trying(tr("the supervisor approves the first of two refunds, and refuses the second"))
        decision = Hint("other-decision", "Approve or reject the call that the question was about.")
        for answered, (order_id, yes) in enumerate([("A-1001", True), ("A-1002", False)], 1):
            open_questions[order_id].set_result(yes)
            await line.emit()
            expect_decided(line, answered, ["A-1001"], decision)
        kit.trying(tr("one more refund in that call, for which `ask` raises"))
        await request(line, "A-1003")
        open_questions["A-1003"].set_exception(ConnectionError("No supervisor is signed in."))
        await line.emit()
        expect_decided(line, 3, ["A-1001"], Hint("ask-raised", "A failure of `ask` means no."))
        kit.trying(tr("the caller hangs up while a question is open"))
        await request(line, "A-1004")
        await line.hang_up()
        kit.expect(
            line.loop.done() and open_questions["A-1004"].cancelled(),
            expected=tr("the question is cancelled, and handle_call returns"),
            got=tr("something is still waiting"),
            hint=Hint("left-open", "Keep the tasks, and cancel them when the events end."),
        )
    async with phone(0.01) as line:
        kit.trying(tr("a supervisor who never answers"))
        await line.ask("refund", order_id="A-1005")
        await line.until(lambda: line.tool_outputs)
        expect_decided(line, 1, ["A-1001"], Hint("waits-for-ever", "After `seconds`, reject."))


@exercise("voice-checked-sentences", "build", function_of("deltas", "is_safe"))
async def sentences(checked_sentences: Any) -> None:
    async def spoken(pieces: list[str]) -> tuple[list[Any], list[int]]:
        """What is yielded, and how many pieces had been read each time."""
        read = []

        async def deltas() -> AsyncIterator[str]:
            for piece in pieces:
                read.append(piece)
                yield piece

        kit.trying(tr("the pieces {pieces}, where 'guarantee' is not safe", pieces=pieces))
        generator = checked_sentences(deltas(), lambda text: "guarantee" not in text)
        if not hasattr(generator, "__aiter__"):
            await kit.settled(generator)
            kit.fail(
                expected=tr("checked_sentences is an async generator"),
                got=tr("it is another kind of function"),
                hint=Hint("not-a-generator", "Write it with `async def` and `yield`."),
            )
        both = [(text, len(read)) async for text in generator]
        return [text for text, _ in both], [number for _, number in both]

    whole = Hint("lost-text", "Keep the unfinished rest, and yield it when the pieces end.")
    stop = Hint("said-unsafe", "Check whole sentences. After one that is not safe, say no more.")
    for pieces, wanted, hint in [
        (["It is $4.", "90. Is th", "at all? Bye"], ["It is $4.90.", "Is that all?", "Bye"], whole),
        (["Yes! It left. ", "Bye. "], ["Yes!", "It left.", "Bye."], whole),
        (["It left. I guar", "antee it. Bye. ", "Now."], ["It left.", _SORRY], stop),
        (["It left. I guarantee", " it."], ["It left.", _SORRY], stop),
    ]:
        texts, _ = await spoken(pieces)
        # The space between two sentences may go with either of them.
        trimmed = [str(text).strip() for text in texts if not str(text).isspace()]
        kit.expect_equal(trimmed, wanted, says=phrase("it yields {value}"), hint=hint)
        if _SORRY not in wanted:
            kit.expect_equal(
                "".join(texts),
                "".join(pieces),
                says=phrase("the whole text is {value}"),
                hint=Hint("lost-spaces", "The pipeline joins what you yield. Keep the spaces."),
            )
    _, read = await spoken(["It left. It", " is near.", " Bye."])
    kit.expect_equal(
        read[0],
        1,
        says=phrase("the first sentence is yielded after piece number {value}"),
        hint=Hint("waits-for-all", "Yield a sentence before you read the next piece."),
    )


@exercise("voice-switchboard", "repair", function_of("agent"))
async def switchboard(board_class: Any) -> None:
    @function_tool
    async def who(ctx: RunContextWrapper[Any]) -> str:
        return str(ctx.context)

    def in_pieces(number: int) -> list[Any]:
        message: Any = assistant_message("Reply ")
        message.content.append(message.content[0].model_copy(update={"text": f"{number}."}))
        return [message]

    model = kit.script(*[step for n in range(6) for step in (kit.calls("who"), in_pieces(n))])
    board = board_class(Agent(name="Clerk", tools=[who], model=model))

    async def turn(call_id: str, customer: str, heard: list[str], hint: Hint) -> None:
        kit.trying(
            tr("{name} says {text!r} in call {id}", name=customer, text=heard[-1], id=call_id)
        )
        wanted = f"Reply {len(model.calls) // 2}."
        kit.expect_equal(
            await kit.settled(board.answer(call_id, customer, heard[-1])),
            wanted,
            says=phrase("answer returns {value}"),
            hint=Hint("other-reply", "Join the pieces of text that the workflow yields."),
        )
        sent = model.calls[-1]
        kit.expect_equal(
            [item["content"] for item in sent.input if item.get("role") == "user"],
            heard,
            says=phrase("the model is sent the messages {value}"),
            hint=hint,
        )
        kit.expect_equal(
            kit.tool_results(sent)[-1],
            customer,
            says=phrase("the tool's context is {value}"),
            hint=Hint("no-context", "A workflow is given its context when it is made."),
        )

    shared = Hint("shared-workflow", "A workflow is one conversation. Make one for each call.")
    remembers = Hint("forgets-turns", "Keep a call's workflow until that call hangs up.")
    await turn("1", "ada", ["I live at 4 Mill Lane."], shared)
    await turn("2", "ben", ["Where is my order?"], shared)
    await turn("1", "ada", ["I live at 4 Mill Lane.", "Send it there."], remembers)
    await turn("3", "ada", ["This is my other phone."], shared)
    for call_id in ["1", "4"]:
        kit.trying(f"hang_up({call_id!r})")
        await kit.settled(board.hang_up(call_id))
    await turn("2", "ben", ["Where is my order?", "Hello?"], remembers)
    await turn("1", "chen", ["Good morning."], Hint("kept-call", "`hang_up` must forget the call."))
