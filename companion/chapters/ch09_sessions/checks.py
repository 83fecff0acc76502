"""Checkers for chapter 09."""

import asyncio
import json
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from shutil import copytree, ignore_patterns
from tempfile import TemporaryDirectory
from typing import Any

from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    InputGuardrailTripwireTriggered,
    SessionSettings,
    SQLiteSession,
    function_tool,
)

from companion.checking import kit
from companion.checking.overlap import Held, without_waiting
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr
from companion.views.describe import describe_item

_ROUTING, _RETURNS = "Route the customer.", "Deal with returns."


def _desk() -> Agent[Any]:
    after_sales: Agent[Any] = Agent(name="After Sales", instructions=_RETURNS)
    return Agent(name="Triage", instructions=_ROUTING, handoffs=[after_sales])


def _lines(items: Iterable[Any]) -> list[str]:
    return [describe_item(item) for item in items]


def _exchange(question: str, tool_result: str = "") -> list[Any]:
    call = {"type": "function_call", "call_id": question, "name": "look", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": question, "output": tool_result}
    middle = [call, result] if tool_result else []
    return [
        {"role": "user", "content": question},
        *middle,
        {"role": "assistant", "content": "Yes."},
    ]


@exercise("sessions-left-behind", "predict", PREDICTIONS)
async def left_behind(answer: dict[str, Any]) -> None:
    async def stored(*steps: Any, **config: Any) -> int:
        agent = _desk().clone(tools=[function_tool(lambda: "shipped", name_override="look")])
        with closing(SQLiteSession("ada")) as session:
            with suppress(ConnectionError, InputGuardrailTripwireTriggered):
                await kit.play(agent, "Hi", *steps, session=session, config=config)
            return len(await session.get_items())

    trips: InputGuardrail[Any] = InputGuardrail(
        lambda *_: GuardrailFunctionOutput(None, True), run_in_parallel=False
    )
    kit.expect_predictions(
        answer,
        {
            "a handoff, then a reply": (
                await stored(kit.calls("transfer_to_after_sales"), "Hello."),
                Hint(
                    "handoff-items",
                    "To a model, a handoff is a tool. How many items does a tool leave?",
                ),
            ),
            "a reply, with SessionSettings(limit=1)": (
                await stored("Hello.", session_settings=SessionSettings(limit=1)),
                Hint(
                    "limit-on-reading",
                    "In the lesson, did the limit change what was sent or what was stored?",
                ),
            ),
            "an input guardrail trips": (
                await stored("Hello.", input_guardrails=[trips]),
                Hint(
                    "blocked-is-stored",
                    "What is kept when a guardrail trips? "
                    'Read source("persist_session_items_for_guardrail_trip").',
                ),
            ),
            "the first model call raises": (
                await stored(ConnectionError()),
                Hint(
                    "stored-first",
                    "Is the customer's message stored before the model is called, or after?",
                ),
            ),
            "a tool runs, then the second model call raises": (
                await stored(kit.calls("look"), ConnectionError()),
                Hint("stored-by-turn", "Items are stored turn by turn. Which turns had finished?"),
            ),
        },
    )


@exercise("sessions-find-missing-item", "find", NAME)
async def find_missing_item(answer: object) -> None:
    kit.trying(tr("watched a run whose limit parts a tool's result from its call"))
    config = {"session_settings": SessionSettings(limit=2)}
    with closing(SQLiteSession("ada")) as session:
        await session.add_items(_exchange("Has it shipped?", "shipped"))
        with watch() as run:
            await kit.play(_desk(), "Thanks.", "Goodbye.", session=session, config=config)
    # Of the functions that tidy a list of items, one is told which results it may remove.
    tidiers = run.functions("agents.run_internal.items")
    kit.expect_function(
        answer,
        run,
        [name for name in tidiers if "output_pruning_indexes:" in run.source(name).text],
        expected=tr("the function that takes the result out of the list"),
        hint=Hint(
            "other-function",
            'See what the list goes through at the end of source("prepare_input_with_session").',
        ),
    )


@exercise("sessions-by-hand", "repair", function_of("agent"))
async def by_hand(conversation: Any) -> None:
    kit.trying(tr("said three things in one conversation"))
    ada, expected = conversation(_desk()), []
    for message, reply in [("Hello.", "Welcome."), ("A-1001.", "Thanks."), ("Well?", "Shipped.")]:
        model = kit.script(reply)
        said = await ada.say(message, model)
        kit.expect_equal(
            said,
            reply,
            says=phrase("say returns {value}"),
            hint=Hint("whole-result", "Return the run's final output."),
        )
        expected.append(f"user: {message}")
        kit.expect_equal(
            _lines(model.calls[0].input),
            expected,
            says=phrase("the model is sent {value}"),
            hint=Hint(
                "repeated-history",
                "What does to_input_list() already hold, and whose list is the history?",
            ),
        )
        expected.append(f"assistant: {reply}")

    kit.trying(tr("sent a message whose model call failed, then sent it again"))
    with suppress(ConnectionError):
        await ada.say("When?", kit.script(ConnectionError()))
    model = kit.script("Soon.")
    await ada.say("When?", model)
    kit.expect_equal(
        _lines(model.calls[0].input),
        [*expected, "user: When?"],
        says=phrase("the model is sent {value}"),
        hint=Hint("changed-too-early", "Change the history only once the run has returned."),
    )

    kit.trying(tr("began a second conversation, in which triage hands over"))
    ben, model = (
        conversation(_desk()),
        kit.script(kit.calls("transfer_to_after_sales"), "Yes?", "Oh."),
    )
    await ben.say("It leaks.", model)
    kit.expect_equal(
        _lines(model.calls[0].input),
        ["user: It leaks."],
        says=phrase("the model is sent {value}"),
        hint=Hint(
            "shared-history", "A list made in the body of a class belongs to all its objects."
        ),
    )
    await ben.say("A-1003.", model)
    kit.expect_equal(
        model.calls[2].system_instructions,
        _RETURNS,
        says=phrase("the next message is answered under the instructions {value}"),
        hint=Hint(
            "first-agent-again",
            "A run starts at the agent that you pass. The result says who answered last.",
        ),
    )
    kit.expect_equal(
        _lines(model.calls[2].input),
        [*_lines(model.calls[1].input), "assistant: Yes?", "user: A-1003."],
        says=phrase("the model is sent {value}"),
        hint=Hint("lost-tool-items", "Tool calls and their results are part of the history too."),
    )


@exercise("sessions-card-number", "repair", function_of("session", "message", "model"))
async def card_number(serve: Any) -> None:
    parcel = _exchange("Is 1111222233334444 my parcel?", "parcel 1111222233334444")
    for earlier, card in [([], "4111 1111 1111 1111"), (parcel, "5500000000000004")]:
        with closing(SQLiteSession("ada")) as session:
            await session.add_items(earlier)
            kit.trying(tr("sent a card number on a session whose length is {n}", n=len(earlier)))
            model = kit.script("Noted.")
            reply = await serve(session, f"Charge {card}, please.", model)
            kit.expect_equal(
                reply,
                "Please do not send card numbers.",
                says=phrase("serve returns {value}"),
                hint=Hint(
                    "guardrail-gets-list",
                    "With a session, the guardrail is given a list. Search all of its new item.",
                ),
            )
            kit.expect(
                not model.calls,
                expected=tr("the model is not called"),
                got=tr("it was sent the card number"),
                hint=Hint("model-saw-card", "By default a guardrail runs alongside the model."),
            )
            kept = [*_lines(earlier), "user: [a card number was removed]"]
            kit.expect_equal(
                _lines(await session.get_items()),
                kept,
                says=phrase("the session holds {value}"),
                hint=Hint(
                    "card-not-replaced",
                    "The Runner stores a blocked message. Replace that one item and no other.",
                ),
            )
            kit.trying(tr("sent a card number, and then an innocent message"))
            kit.expect_equal(
                await serve(session, "Sorry.", model),
                "Noted.",
                says=phrase("serve returns {value}"),
                hint=Hint(
                    "judges-history",
                    "Judge the newest message alone, and return the run's final output.",
                ),
            )
            kit.expect_equal(
                _lines(await session.get_items()),
                [*kept, "user: Sorry.", "assistant: Noted."],
                says=phrase("the session holds {value}"),
                hint=Hint(
                    "innocent-not-stored",
                    "An innocent message is run on the session, and stays in it.",
                ),
            )


@exercise("sessions-budget", "build", function_of("budget"))
async def budget(within: Any) -> None:
    first, bulky, last = _exchange("One?"), _exchange("Two?", "manual " * 9), _exchange("Three?")
    history = first + bulky + last

    def size(items: list[Any]) -> int:
        return sum(len(json.dumps(item)) for item in items)

    whole = Hint(
        "split-exchange",
        "Send whole exchanges, from the newest back to the first that does not fit.",
    )
    exact = Hint(
        "budget-edge", "An exchange that fits exactly is kept, and the new items are not counted."
    )
    for stored, allowed, kept, hint in [
        (
            history,
            10_000,
            history,
            Hint("cut-too-much", "When everything fits, send it all and then the new items."),
        ),
        (history, size(bulky + last), bulky + last, exact),
        (history, size(bulky + last) - 1, last, whole),
        (
            history,
            size(last) - 1,
            [],
            Hint("nothing-fits", "If no exchange fits, the new items go alone."),
        ),
        ([], 100, [], Hint("empty-history", "A new session has no history.")),
    ]:
        kit.trying(
            tr("within({allowed}) on a history of size {size}", allowed=allowed, size=size(stored))
        )
        callback = within(allowed)
        kit.expect(
            callable(callback),
            expected=tr("within returns a function"),
            got=type(callback).__name__,
            hint=Hint(
                "not-a-callback",
                "The Runner calls what you return, with the history and the new items.",
            ),
        )
        with closing(SQLiteSession("ada")) as session:
            await session.add_items(stored)
            config = {"session_input_callback": callback}
            _, (call,) = await kit.play(_desk(), "Four?", "Yes.", session=session, config=config)
        kit.expect_equal(
            _lines(call.input),
            [*_lines(kept), "user: Four?"],
            says=phrase("the model is sent {value}"),
            hint=hint,
        )


@exercise("sessions-front-door", "build", function_of("path"), seconds=15)
async def front_door(open_desk: Any) -> None:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "desk" / "desk.db"
        path.parent.mkdir()
        await _survives_restarts(open_desk, path)
        await _keeps_customers_apart(open_desk(path), path)
        await _serves_in_turn(open_desk(path))


async def _survives_restarts(open_desk: Any, path: Path) -> None:
    messages: list[tuple[str, list[Any], str, int]] = [
        ("Hello.", ["Welcome."], _ROUTING, 1),
        ("It leaks.", [kit.calls("transfer_to_after_sales"), "Which order?"], _ROUTING, 3),
        ("A-1003.", ["Thanks."], _RETURNS, 7),
    ]
    for number, (message, steps, agent, sent) in enumerate(messages):
        # In a new folder, the file is out of reach of anything that was kept in a global.
        moved = path.parent.with_name(f"restart-{number}")
        path = copytree(path.parent, moved, ignore=ignore_patterns("*-shm")) / path.name
        kit.trying(tr("opened the desk afresh on one file, and sent {message!r}", message=message))
        model = kit.script(*steps)
        said = await open_desk(path)("ben", "1", message, model)
        kit.expect_equal(
            said,
            steps[-1],
            says=phrase("reply returns {value}"),
            hint=Hint("whole-result", "Return the run's final output."),
        )
        kit.expect_equal(
            len(model.calls[0].input),
            sent,
            says=phrase("the number of items sent to the model is {value}"),
            hint=Hint(
                "history-not-in-file",
                "The history must be in the file, under the same id each time.",
            ),
        )
        kit.expect_equal(
            model.calls[0].system_instructions,
            agent,
            says=phrase("the run starts under the instructions {value}"),
            hint=Hint(
                "agent-not-in-file",
                "A session does not record who answered last. Keep that in the file as well.",
            ),
        )


async def _keeps_customers_apart(reply: Any, path: Path) -> None:
    kit.trying(tr("began a conversation with the ids ('probe', 'probe')"))
    await reply("probe", "probe", "Hi.", kit.script("Welcome."))
    marks = dict.fromkeys([":", "-", "_", "/", "|", "", *_separators(path)])
    joined = [pair for mark in marks for pair in _look_alikes(mark)]
    for ids in [("ada", "1"), ("ben", "2"), *joined]:
        kit.trying(tr("began a conversation with the ids {ids}", ids=ids))
        model = kit.script("Welcome.")
        await reply(*ids, "Hi.", model)
        kit.expect_equal(
            (model.calls[0].system_instructions, _lines(model.calls[0].input)),
            (_ROUTING, ["user: Hi."]),
            says=phrase("the model is sent {value}"),
            hint=Hint(
                "ids-collide",
                "Another pair of ids led to the same key. Use both, and keep them apart.",
            ),
        )


def _separators(path: Path) -> list[str]:
    """What the answer put between the probe's two ids, if its session ids show that."""
    with closing(sqlite3.connect(path)) as db, suppress(sqlite3.OperationalError):
        ids = db.execute("SELECT session_id FROM agent_sessions").fetchall()
        return [mark for (id,) in ids for mark in re.findall("(?s)probe(.*)probe", id)]
    return []


def _look_alikes(mark: str) -> list[tuple[str, str]]:
    """Two pairs that are the same when joined by `mark`, in either order."""
    return [(f"a{mark}a", "a"), ("a", f"a{mark}a")]


async def _serves_in_turn(reply: Any) -> None:
    kit.trying(
        tr("sent chen's second message while the first run, which hands over, was under way")
    )
    held, second = Held(kit.calls("transfer_to_after_sales")), kit.script("Thanks.")
    slow = await held.start(reply("chen", "1", "It leaks.", kit.script(held.step, "Which?")))
    waiting = asyncio.ensure_future(reply("chen", "1", "A-1005.", second))
    for ids in [("ada", "1"), ("chen", "2")]:
        await without_waiting(
            reply(*ids, "Hi.", kit.script("Welcome.")),
            expected=tr("another conversation is served meanwhile"),
            hint=Hint("one-lock-for-all", "Each conversation needs a lock of its own."),
        )
    held.release.set()
    await asyncio.gather(slow, waiting)
    kit.expect_equal(
        _lines(second.calls[0].input)[-2:],
        ["assistant: Which?", "user: A-1005."],
        says=phrase("the second run's request ends with {value}"),
        hint=Hint(
            "runs-overlap",
            "The two runs overlapped. They must find the same lock, and hold it for the run.",
        ),
    )
    kit.expect_equal(
        second.calls[0].system_instructions,
        _RETURNS,
        says=phrase("the second run starts under the instructions {value}"),
        hint=Hint(
            "lookup-outside-lock",
            "Look up the agent, and note the last one, while you hold the lock.",
        ),
    )
    kit.trying(tr("sent a message whose model call failed, and then another"))
    with suppress(ConnectionError):
        said = await reply("chen", "1", "Well?", kit.script(ConnectionError()))
        kit.fail(
            expected=tr("the error is raised"),
            got=repr(said),
            hint=Hint("error-swallowed", "Let a run's error out."),
        )
    await without_waiting(
        reply("chen", "1", "Well?", kit.script("Sorry.")),
        expected=tr("the next message is served"),
        hint=Hint("lock-kept", "Is the lock released when a run raises?"),
    )
