"""Checkers for chapter 08."""

import asyncio
import inspect
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    MaxTurnsExceeded,
    ModelBehaviorError,
    RunHooks,
    function_tool,
)
from agents.testing import assistant_message, function_call

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr
from companion.shop import Shop


@function_tool
async def look_up_order(order_id: str) -> str:
    return Shop().order(order_id).status


def _lookup(order_id: str = "A-1001") -> list[Any]:
    return kit.calls("look_up_order", order_id=order_id)


def _agent(name: str, **fields: Any) -> Agent[Any]:
    return Agent(name=name, **fields)


@exercise("loop-next-step", "predict", PREDICTIONS)
async def next_step(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("RunAgain", "Handoff", "FinalOutput", "Interruption"))
    refund = function_tool(lambda: "done", name_override="refund", needs_approval=True)

    async def after(reply: list[Any], **fields: Any) -> str:
        tools, manager = [look_up_order, refund], _agent("Manager")
        clerk = _agent("Clerk", tools=tools, handoffs=[manager], **fields)
        result, sent = await kit.play(clerk, "Hi", reply, '{"response": 1}', tools_may_raise=True)
        if len(sent) == 1:
            return "Interruption" if result.interruptions else "FinalOutput"
        return "Handoff" if result.last_agent is manager else "RunAgain"

    stop, transfer = "stop_on_first_tool", kit.calls("transfer_to_manager")
    kit.expect_predictions(
        answer,
        {
            "a lookup that raises": (
                await after(_lookup("Z-9")),
                Hint("error-result", "What does the SDK make of a tool's exception?"),
            ),
            "a lookup that raises, with stop_on_first_tool": (
                await after(_lookup("Z-9"), tool_use_behavior=stop),
                Hint(
                    "stop-on-error",
                    "Can the stop rule tell an error sentence from any other result?",
                ),
            ),
            "a lookup and a handoff, with stop_on_first_tool": (
                await after(_lookup() + transfer, tool_use_behavior=stop),
                Hint(
                    "handoff-or-stop",
                    "In the flowchart, which comes first: the handoff or the stop rule?",
                ),
            ),
            "a handoff and a refund": (
                await after(transfer + kit.calls("refund")),
                Hint(
                    "approval-first",
                    "The refund needs approval. The order of the calls does not matter.",
                ),
            ),
            "nothing at all, with an output_type": (
                await after([], output_type=int),
                Hint("empty-typed", "Can an empty reply be parsed as a typed output?"),
            ),
        },
    )


def _counting(base: Any, prefix: str, heard: Counter[str]) -> Any:
    def hook(name: str) -> Any:
        async def count(*args: object, **kwargs: object) -> None:
            heard[f"{prefix}: {name}"] += 1

        return count

    hooks = base()
    vars(hooks).update({name: hook(name) for name in dir(hooks) if name.startswith("on_")})
    return hooks


@exercise("loop-hook-counts", "predict", PREDICTIONS)
async def hook_counts(answer: dict[str, Any]) -> None:
    heard = Counter[str]()
    clerk = _agent("Clerk", tools=[look_up_order], hooks=_counting(AgentHooks, "clerk", heard))
    triage = _agent("Triage", handoffs=[clerk])
    clerk.handoffs.append(triage)
    there, back = kit.calls("transfer_to_clerk"), kit.calls("transfer_to_triage")
    steps = there, _lookup() + _lookup("Z-9"), back, "Done."
    hooks = _counting(RunHooks, "run", heard)
    await kit.play(triage, "Hi", *steps, hooks=hooks, tools_may_raise=True)
    hints = {
        "run: on_agent_start": Hint(
            "starts", "Does an agent start on each turn, once in a run, or each time it takes over?"
        ),
        "run: on_tool_end": Hint(
            "tool-ends", "Does a handoff count? Does a tool that raises still have a result?"
        ),
        "run: on_agent_end": Hint(
            "ends", "In the lesson, what did an agent have to do in order to end?"
        ),
        "clerk: on_llm_start": Hint(
            "own-turns", "on_llm_start is about model calls. Which of them are the clerk's?"
        ),
        "clerk: on_handoff": Hint(
            "handoff-owner",
            "Who is told of a handoff: the agent that leaves, or the one that arrives?",
        ),
        "clerk: on_end": Hint("own-end", "Does the clerk produce the final output?"),
    }
    kit.expect_predictions(answer, {key: (heard[key], hint) for key, hint in hints.items()})


@exercise("loop-find-reused-id", "find", NAME)
async def find_reused_id(answer: object) -> None:
    kit.trying(tr("watched a run in which the model gives two different calls the same id"))
    reply = [
        function_call("look_up_order", {"order_id": order_id}, call_id="call_1")
        for order_id in ("A-1001", "A-1002")
    ]
    with watch() as run, suppress(ModelBehaviorError):
        await kit.play(_agent("Clerk", tools=[look_up_order]), "Hi", reply)
    _, raiser = run.events()[-1].site.address
    kit.expect_function(
        answer,
        run,
        [raiser, raiser.partition(".")[0]],
        expected=tr("the function that raises the ModelBehaviorError"),
        hint=Hint(
            "not-the-raiser", "Record the failing run, and go to the last step of explore_run."
        ),
    )


@exercise("loop-silent-diary", "repair", function_of())
async def silent_diary(diary_class: Any) -> None:
    diaries = []
    for name, order_id, status in (
        ("Clerk", "A-1001", "shipped"),
        ("Manager", "A-1004", "packing"),
    ):
        kit.trying(tr("a new Diary, on a run in which Triage hands over to {name}", name=name))
        diary = diary_class()
        kit.expect(
            not getattr(diary, "lines", None),
            expected=tr("a new diary is empty"),
            got=tr("it already has lines"),
            hint=Hint("shared-list", "Every Diary has the same list. Where is that list made?"),
        )
        triage = _agent("Triage", handoffs=[_agent(name, tools=[look_up_order])])
        steps = kit.calls(f"transfer_to_{name.lower()}"), _lookup(order_id), "Done."
        await _play_with_hooks(triage, steps, diary)
        middle = [f"handoff Triage > {name}", f"start {name}", f"look_up_order: {status}"]
        diaries.append((diary, ["start Triage", *middle, f"end {name}"]))
        for each, lines in diaries:
            kit.expect_equal(
                getattr(each, "lines", None),
                lines,
                says=phrase("its lines are {value}")
                if each is diary
                else phrase("the earlier run's diary now has {value}"),
                hint=Hint(
                    "wrong-method",
                    'A method with the wrong name is never called. Read source("RunHooksBase").',
                )
                if each is diary
                else Hint(
                    "cleared-list",
                    "The second run changed the first run's diary. Give each its own list.",
                ),
            )


async def _play_with_hooks(agent: Agent[Any], steps: tuple[Any, ...], hooks: Any) -> None:
    try:
        await kit.play(agent, "Hi", *steps, hooks=hooks)
    except Exception as error:
        if "unexpected keyword" in str(error):
            hint = Hint(
                "renamed-parameter",
                "One hook is called by keyword. Its parameters need the base class's names.",
            )
        elif "awaitable" in str(error):
            hint = Hint(
                "not-async", "The Runner awaits every hook, and one of these cannot be awaited."
            )
        else:
            raise
        kit.fail(expected=tr("the run finishes"), got=f"{type(error).__name__}: {error}", hint=hint)


@exercise("loop-honest-handler", "build", function_of("data"))
async def honest_handler(handler: Any) -> None:
    @function_tool
    async def refund(order_id: str) -> str:
        refusals = {"A-1006": "not done: it was cancelled", "A-1004": "done nothing: try later"}
        return refusals.get(order_id, "done")

    @function_tool
    async def add_note(order_id: str) -> str:
        return "done"

    def pay(order_id: str) -> list[Any]:
        return kit.calls("refund", order_id=order_id)

    note = kit.calls("add_note", order_id="A-1001")
    garbled = [function_call("refund", '{"order_id": ', call_id="garbled")]
    by_result = Hint(
        "not-by-result",
        "Only a call's result says whether it paid, and only by being exactly 'done'.",
    )
    cases = [
        (
            tr("ran out of turns after one refund"),
            [pay("A-1002")],
            "A-1002",
            Hint("wording", "Follow the task's wording exactly."),
        ),
        (
            tr("ran out of turns after no tool calls"),
            [],
            "nothing",
            Hint("no-refunds", "The task has a wording for no refunds."),
        ),
        (
            tr("ran out of turns after a refund that is refused"),
            [pay("A-1006")],
            "nothing",
            by_result,
        ),
        (
            tr("ran out of turns after a refund that says 'done nothing: try later'"),
            [pay("A-1004")],
            "nothing",
            by_result,
        ),
        (
            tr("ran out of turns after a note that is done"),
            [note],
            "nothing",
            Hint("other-tool", "Which tool does each result belong to?"),
        ),
        (
            tr("ran out of turns after a refund with broken arguments"),
            [garbled],
            "nothing",
            by_result,
        ),
        (
            tr("ran out of turns after a message and four calls at once, then another refund"),
            [
                [assistant_message("One moment."), *pay("A-1006"), *pay("A-1005"), *note]
                + pay("A-1002"),
                pay("A-1003"),
            ],
            "A-1005, A-1002, A-1003",
            Hint(
                "not-joined",
                "Join calls to results by id, over all the turns, and keep the calls' order.",
            ),
        ),
    ]
    triage = _agent("Triage", handoffs=[_agent("Clerk", tools=[refund, add_note])])
    for description, steps, orders, hint in cases:
        kit.trying(description)
        script = [kit.calls("transfer_to_clerk"), *steps]
        options: Any = {"max_turns": len(script), "error_handlers": {"max_turns": handler}}
        said = None
        with suppress(MaxTurnsExceeded):
            result, _ = await kit.play(triage, "Hi", *script, tools_may_raise=True, **options)
            said = result.final_output
        kit.expect_equal(
            said,
            f"I could not finish. Refunded: {orders}.",
            says=phrase("the final output is {value}"),
            hint=hint
            if said
            else Hint("returns-none", "A handler that returns None lets the exception through."),
        )


@exercise("loop-live-progress", "build", function_of("agent", "message"))
async def live_progress(progress: Any) -> None:
    await _yields_each_event(progress)
    await _lets_errors_out(progress)
    await _stops_when_closed(progress)


def _opened(progress: Any, agent: Agent[Any]) -> Any:
    stream = progress(agent, "Where is A-1001?")
    if inspect.iscoroutine(stream):
        stream.close()
    kit.expect(
        isinstance(stream, AsyncIterator),
        expected=tr("an async generator"),
        got=type(stream).__name__,
        hint=Hint("not-a-generator", "Write `async def`, and `yield` each string."),
    )
    return stream


async def _yields_each_event(progress: Any) -> None:
    kit.trying(tr("a run with a handoff, then a message and a lookup, then two messages"))
    answer = [assistant_message("It has shipped."), assistant_message("Goodbye.", item_id="bye")]
    steps = kit.calls("transfer_to_clerk"), [assistant_message("One moment."), *_lookup()], answer
    model = kit.script(*steps)
    clerk = _agent("Clerk", tools=[look_up_order], model=model)
    stream = _opened(progress, _agent("Triage", handoffs=[clerk], model=model))
    kit.expect_equal(
        [piece async for piece in stream],
        ["[Triage]", "[Clerk]", "One moment.", "(look_up_order)", "It has shipped.", "Goodbye."],
        says=phrase("it yields {value}"),
        hint=Hint(
            "wrong-events",
            "Print each event's type, and its name or its data's type. Three of them are wanted.",
        ),
    )
    kit.expect_equal(
        model.calls[0].input,
        [{"role": "user", "content": "Where is A-1001?"}],
        says=phrase("the model is first sent {value}"),
        hint=Hint("no-message", "Run the agent on the message that you are given."),
    )


async def _lets_errors_out(progress: Any) -> None:
    kit.trying(tr("a run whose model raises ConnectionError"))
    with suppress(ConnectionError):
        clerk = _agent("Clerk", model=kit.script(ConnectionError("unreachable")))
        pieces = [piece async for piece in _opened(progress, clerk)]
        kit.fail(
            expected=tr("the ConnectionError comes out of the generator"),
            got=tr("it ended quietly after {pieces}", pieces=pieces),
            hint=Hint(
                "swallowed-error",
                "The caller cannot tell this from a finished answer. Clean up without catching.",
            ),
        )


async def _stops_when_closed(progress: Any) -> None:
    kit.trying(tr("closed the generator while a slow tool was running"))
    started, release = asyncio.Event(), asyncio.Event()

    @function_tool
    async def search() -> str:
        started.set()
        await release.wait()
        return "found"

    model, earlier = kit.script(kit.calls("search"), "Found it."), asyncio.all_tasks()
    stream = _opened(progress, _agent("Products", tools=[search], model=model))
    try:
        async with asyncio.timeout(2):
            while await anext(stream) != "(search)":
                pass
    except TimeoutError:
        kit.fail(
            expected=tr("'(search)' is yielded while the tool is still running"),
            got=tr("nothing until the tool has finished"),
            hint=Hint(
                "late-yield", "Yield as each event arrives, and for the call, not for its result."
            ),
        )
    await started.wait()
    # Closing may wait for the turn to end, so the tool is released once closing has begun.
    asyncio.get_running_loop().call_soon(release.set)
    await stream.aclose()
    if running := asyncio.all_tasks() - earlier:
        await asyncio.wait(running, timeout=2)
    kit.expect_equal(
        len(model.calls),
        1,
        says=phrase("the number of model calls is {value}"),
        hint=Hint(
            "not-cancelled",
            "The run is a task of its own, and goes on when nobody reads. What stops it?",
        ),
    )
