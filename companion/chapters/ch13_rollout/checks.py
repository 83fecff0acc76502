"""Checkers for chapter 13."""

import asyncio
import builtins
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from unittest.mock import patch

from agents import (
    Agent,
    ModelBehaviorError,
    RunContextWrapper,
    RunState,
    SQLiteSession,
    UserError,
    function_tool,
)
from agents.testing import ModelCall, ModelStep, assistant_message

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.conversations import REGRESSION
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr
from companion.shop import Shop
from companion.views.describe import describe_item


@function_tool
def look_up_order(ctx: RunContextWrapper[Shop], order_id: str) -> str:
    return ctx.context.order(order_id).status


@function_tool
def refund(ctx: RunContextWrapper[Shop], order_id: str, cents: int) -> str:
    return f"Refunded {ctx.context.refund(order_id, cents).cents} cents."


@exercise("rollout-what-replay-catches", "predict", PREDICTIONS)
async def what_replay_catches(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("fails", "passes"))
    shop = Shop()
    advice = function_tool(lambda sku: shop.product(sku).care, name_override="care_advice")
    renamed = function_tool(lambda product: shop.product(product).care, name_override="care_advice")
    # Every change is to Technical, so one of its conversations decides for the whole set.
    (exchange,) = next(each for each in REGRESSION if each.name == "cold kettle").exchanges

    async def replayed(**changes: Any) -> str:
        technical = Agent[None](name="Technical", tools=[advice]).clone(**changes)
        triage = Agent[None](name="Triage", handoffs=[technical])
        try:
            _, calls = await kit.play(triage, "Hi", *exchange.script(), tools_may_raise=True)
        except ModelBehaviorError:
            return "fails"
        return "passes" if exchange.finds in str(kit.tool_results(calls[-1])) else "fails"

    kit.expect_predictions(
        answer,
        {
            "Technical is renamed Repairs": (
                await replayed(name="Repairs"),
                Hint(
                    "handoff-name",
                    "Where does a handoff's tool get its name, and which name does the "
                    "script call?",
                ),
            ),
            "Technical is also given refund": (
                await replayed(tools=[advice, refund]),
                Hint(
                    "uncalled-tool",
                    "Does anything in the replay look at a tool that the script does not call?",
                ),
            ),
            "Technical's model is 'gpt-misspelt'": (
                await replayed(model="gpt-misspelt"),
                Hint(
                    "model-overridden",
                    "Read get_model_selection in the lesson. "
                    "Is the agent's own model ever looked up?",
                ),
            ),
            "Technical has max_tokens=1": (
                await replayed(model_settings={"max_tokens": 1}),
                Hint(
                    "who-limits-tokens",
                    "Who enforces max_tokens: the Runner, or the model's server?",
                ),
            ),
            "care_advice calls its argument product, not sku": (
                await replayed(tools=[renamed]),
                Hint(
                    "tool-error-noticed",
                    "The run goes on after a tool's error. What else does first_fault look at?",
                ),
            ),
        },
    )


@exercise("rollout-find-saved-agent", "find", NAME, seconds=15)
async def find_saved_agent(answer: object) -> None:
    kit.trying(tr("saved a run of Returns, and watched it being loaded with After Sales"))
    result, _ = await kit.play(Agent(name="Returns"), "Hi", "Hello.")
    saved = result.to_state().to_string()
    with watch() as run, suppress(UserError):
        await RunState.from_string(Agent(name="After Sales"), saved)
    kit.expect_function(
        answer,
        run,
        ["_build_run_state_from_json"],
        expected=tr("the function that raises when the saved agent is not found"),
        hint=Hint(
            "follow-from-json",
            'Start at source("RunState.from_json"), and look for the `raise` in what it calls.',
        ),
    )


def _cyclic_desk() -> Agent[Any]:
    manager: Agent[Any] = Agent(name="Manager", instructions="Decide.", tools=[refund])
    sales: Agent[Any] = Agent(name="After Sales", instructions="Refund.", handoffs=[manager])
    clerk: Agent[Any] = Agent(name="Clerk", tools=[look_up_order], handoffs=[sales], model="small")
    triage: Agent[Any] = Agent(name="Triage", instructions="Route.", handoffs=[clerk, sales])
    clerk.handoffs.append(triage)
    manager.handoffs.append(triage)
    return triage


def _agents(triage: Agent[Any]) -> list[Any]:
    found: list[Any] = [triage]
    for agent in found:
        found += [each for each in agent.handoffs if not any(each is seen for seen in found)]
    return found


def _facts(triage: Agent[Any]) -> dict[str, dict[str, Any]]:
    return {
        agent.name: {
            "instructions": agent.instructions,
            "model": agent.model,
            "tools": [tool.name for tool in agent.tools],
            "handoffs": [each.name for each in agent.handoffs],
        }
        for agent in _agents(triage)
    }


@exercise("rollout-variant", "build", function_of("triage", "name", "changes"))
async def variant(answer: Any) -> None:
    cases: list[tuple[str, dict[str, Any]]] = [
        ("Clerk", {"instructions": "Be brief."}),
        ("Manager", {"model": "large", "tools": []}),
        ("Triage", {"instructions": "Be quick."}),
    ]
    for name, changes in cases:
        kit.trying(
            tr(
                "variant(triage, {name!r}, {changes}) on four agents that hand back",
                name=name,
                changes=changes,
            )
        )
        triage, expected = _cyclic_desk(), _facts(_cyclic_desk())
        expected[name] |= changes
        copy = answer(triage, name, {key: value[:] for key, value in changes.items()})
        kit.expect_instance(copy, Agent, returned_by="variant")
        originals = set(map(id, _agents(triage)))
        kit.expect_equal(
            [agent.name for agent in _agents(copy) if id(agent) in originals],
            [],
            says=phrase("the original agents that the copy leads to are {value}"),
            hint=Hint(
                "leads-to-original",
                "Every agent needs a copy, and every handoff must point at a copy.",
            ),
        )
        kit.expect_equal(
            [agent.name for agent in _agents(copy)],
            list(expected),
            says=phrase("the copy's agents are {value}"),
            hint=Hint(
                "copied-twice",
                "Return the copy of triage, and copy an agent once however many routes it has.",
            ),
        )
        for agent, facts in _facts(copy).items():
            hint = Hint(
                "other-change", "Only the named agent changes, and only in the given fields."
            )
            kit.expect_equal(
                facts, expected[agent], says=phrase("{agent} has {value}", agent=agent), hint=hint
            )
        for each in _agents(copy):
            each.tools.append(refund)
        kit.expect(
            _facts(triage) == _facts(_cyclic_desk()),
            expected=tr("the original is as it was, even after a tool is added to each copy"),
            got=tr("it has changed"),
            hint=Hint("shared-list", "A clone shares every list that it is not given."),
        )
    kit.trying("variant(triage, 'Clark', ...)")
    with suppress(ValueError):
        answer(_cyclic_desk(), "Clark", {"instructions": "Be brief."})
        kit.fail(
            expected="ValueError",
            got=tr("no error"),
            hint=Hint("unknown-name-accepted", "No agent has that name."),
        )


@contextmanager
def _another_process() -> Iterator[None]:
    """Gives `hash` a new salt, on this thread only."""
    real, thread = hash, threading.get_ident()

    def salted(value: object) -> int:
        return real((value, "salt") if threading.get_ident() == thread else value)

    with patch.object(builtins, "hash", salted):
        yield


@exercise("rollout-split", "repair", function_of("experiment", "session_id", "shares"))
async def split(choose_arm: Any) -> None:
    sessions = [f"session-{number}" for number in range(4000)]

    def arms(experiment: str, **shares: int) -> list[str]:
        kit.trying(
            tr(
                "4,000 sessions in {name!r}, with the shares {shares}",
                name=experiment,
                shares=shares,
            )
        )
        return [choose_arm(experiment, session, dict(shares)) for session in sessions]

    first = arms("spring", brief=20, control=80)
    with _another_process():
        again = arms("spring", brief=20, control=80)
    kit.expect(
        first == again,
        expected=tr("the same arms when asked again as another process would be"),
        got=tr("some sessions changed arm"),
        hint=Hint(
            "unstable-hash",
            "Python's own hash is salted anew in each process, and chance is no better.",
        ),
    )
    for shares in ({"a": 0, "b": 100}, {"a": 99, "b": 0, "c": 1}, {"a": 10, "b": 30, "c": 60}):
        counts = Counter(arms("spring", **shares))
        kit.expect(
            set(counts) == {arm for arm, share in shares.items() if share}
            and all(abs(100 * counts[a] / len(sessions) - shares[a]) < 4 for a in shares),
            expected=tr("each arm gets about its share, and a share of 0 gets nobody"),
            got=str(dict(counts)),
            hint=Hint(
                "bucket-count", "There are 100 buckets. Count how many of them each arm takes."
            ),
        )
    grown = arms("spring", brief=50, control=50)
    kit.expect(
        ("brief", "control") not in zip(first, grown, strict=True),
        expected=tr("whoever was in the first arm at 20 is in it at 50"),
        got=tr("some of them left"),
        hint=Hint("bucket-moves", "A session's bucket must not depend on the shares."),
    )
    other = arms("summer", brief=20, control=80)
    both = list(zip(first, other, strict=True)).count(("brief", "brief")) / first.count("brief")
    kit.expect(
        0.1 < both < 0.3,
        expected=tr("about 20% of the first arm of 'spring' are in the first arm of 'summer'"),
        got=tr("{share:.0%} of them are", share=both),
        hint=Hint(
            "same-testers", "The same customers would test every release. What goes into the hash?"
        ),
    )


class _LaterShop(Shop):
    """Differs from a new Shop, so that a shadow which reads one of those is found out."""

    def __init__(self) -> None:
        super().__init__()
        self._run("UPDATE orders SET status = 'returned' WHERE id = 'A-1002'")


def _items(items: Any) -> list[str]:
    return [describe_item(item) for item in items]


async def _served(serve: Any, session: SQLiteSession, shop: Shop, *steps: Any) -> Any:
    """Serves a message while the candidate's model is held back, and returns the task's result."""
    replied = asyncio.Event()

    async def held_back(call: ModelCall) -> list[Any]:
        with suppress(TimeoutError):
            await asyncio.wait_for(replied.wait(), 2)
        kit.expect(
            replied.is_set(),
            expected=tr("serve returns while the shadow is still running"),
            got=tr("it waited for the shadow"),
            hint=Hint("waits-for-shadow", "Return the task without awaiting it."),
        )
        kit.expect_equal(
            _items(call.input),
            _items(model.calls[0].input),
            says=phrase("the candidate is sent {value}"),
            hint=Hint(
                "shadow-history",
                "Copy the history before the stable run adds to it, and add the new message.",
            ),
        )
        return kit.calls("look_up_order", order_id="A-1002")

    model = kit.script(kit.calls("refund", order_id="A-1002", cents=1200), "It is paid.")
    stable = Agent[Shop](name="After Sales", tools=[look_up_order, refund], model=model)
    candidate = stable.clone(model=kit.script(ModelStep.respond(held_back), *steps))
    before = _items(await session.get_items())
    reply, task = await serve(stable, candidate, "Refund my mug.", shop, session)
    replied.set()
    kit.expect_equal(
        reply,
        "It is paid.",
        says=phrase("the reply is {value}"),
        hint=Hint("other-reply", "Return the stable answer."),
    )
    await asyncio.wait([task])
    if not isinstance(error := task.exception(), Exception | None):
        raise error
    kit.expect_equal(
        _items(await session.get_items()),
        [*_items(model.calls[-1].input), "assistant: It is paid."],
        says=phrase("the session holds {value}"),
        hint=Hint(
            "shadow-in-session",
            "The stable run needs the session, and the shadow must not have it.",
        ),
    )
    kit.expect(
        _items(model.calls[0].input) == [*before, "user: Refund my mug."],
        expected=tr("the stable model is sent the history and then the message"),
        got=str(_items(model.calls[0].input)),
        hint=Hint("stable-changed", "Leave the stable run as the starter has it."),
    )
    return error or task.result()


@exercise(
    "rollout-shadow", "repair", function_of("stable", "candidate", "message", "shop", "session")
)
async def shadow(serve: Any) -> None:
    def report(call: ModelCall) -> Any:
        return [assistant_message(f"It was {kit.tool_results(call)[-2]}.")]

    with closing(SQLiteSession("ada")) as session:
        await session.add_items([{"role": "user", "content": "My mug broke."}])
        kit.trying(tr("a second message, on which both agents pay a refund"))
        shop, pays = _LaterShop(), kit.calls("refund", order_id="A-1002", cents=900)
        result = await _served(serve, session, shop, pays, ModelStep.respond(report))
        kit.expect_equal(
            [each.cents for each in shop.refunds()],
            [1200],
            says=phrase("the amounts in the ledger are {value}"),
            hint=Hint(
                "shadow-pays",
                "The stable run needs the real shop, and the shadow must not have it.",
            ),
        )
        kit.expect_equal(
            result,
            "It was returned.",
            says=phrase("the task's result is {value}"),
            hint=Hint(
                "shadow-result",
                "Return the candidate's final output. Its tools must read the given shop.",
            ),
        )
        for fault in (ModelStep.raise_error(ConnectionError("down")), kit.calls("no_such_tool")):
            kit.trying(tr("a message on which the candidate's run raises"))
            kit.expect_equal(
                await _served(serve, session, Shop(), fault),
                None,
                says=phrase("the task ends with {value}"),
                hint=Hint(
                    "shadow-raises",
                    "A provider's errors are not the SDK's. Catch both kinds inside the task.",
                ),
            )


_Run = tuple[str, int, bool, int]


def _good(percent: int, count: int = 1, cents: int = 1) -> list[_Run]:
    return [("canary", percent, True, cents)] * count


def _bad(percent: int, count: int = 1) -> list[_Run]:
    return [("canary", percent, False, 1)] * count


_TO_THE_TOP = _good(5, 4) + _good(25, 4)
_STORIES: list[tuple[Callable[[], str], list[_Run], int, Hint]] = [
    (phrase("no runs"), [], 5, Hint("first-step", "It starts at the first step.")),
    (phrase("3 good runs"), _good(5, 3), 5, Hint("early-step", "The window is not full yet.")),
    (
        phrase("4 good runs"),
        _good(5, 4),
        25,
        Hint("no-step", "A full window moves it up one step."),
    ),
    (
        phrase("1 failure and 3 good runs"),
        _bad(5) + _good(5, 3),
        25,
        Hint("allowed-failures", "`allowed` failures are allowed."),
    ),
    (
        phrase("2 failures"),
        _bad(5, 2),
        0,
        Hint("late-rollback", "Do not wait for the window to fill."),
    ),
    (
        phrase("2 good runs, then 2 failures"),
        _good(5, 2) + _bad(5, 2),
        0,
        Hint("limits-first", "Test the limits first."),
    ),
    (
        phrase("4 good runs, then 3 more"),
        _good(5, 4) + _good(25, 3),
        25,
        Hint("window-not-reset", "Each step has a new window."),
    ),
    (
        phrase("a failure at each of two steps"),
        _good(5, 3) + _bad(5) + _bad(25),
        25,
        Hint("failures-not-reset", "Reset both counts."),
    ),
    (
        phrase("8 good runs"),
        _TO_THE_TOP,
        100,
        Hint("one-step-only", "Each full window moves it up."),
    ),
    (
        phrase("20 good runs"),
        _TO_THE_TOP + _good(100, 12),
        100,
        Hint("past-last-step", "At the last step it stays."),
    ),
    (
        phrase("2 failures at the top"),
        _TO_THE_TOP + _good(100, 4) + _bad(100, 2),
        0,
        Hint("stops-watching", "Go on watching."),
    ),
    (
        phrase("a failure in each of two windows at the top"),
        _TO_THE_TOP + (_bad(100) + _good(100, 3)) * 2,
        100,
        Hint("last-window-not-reset", "The counts start again at the last step too."),
    ),
    (
        phrase("4 costly failures in the control"),
        [("control", 5, False, 99)] * 4,
        5,
        Hint("control-counted", "Look at `arm`."),
    ),
    (
        phrase("4 good runs in the control"),
        [("control", 5, True, 1)] * 4,
        5,
        Hint("control-counted", "Look at `arm`."),
    ),
    (
        phrase("4 good runs, then 4 late ones"),
        _good(5, 8),
        25,
        Hint("late-run-counted", "Look at `started_at`."),
    ),
    (
        phrase("4 good runs, then 2 late failures"),
        _good(5, 4) + _bad(5, 2),
        25,
        Hint("late-run-counted", "Look at `started_at`."),
    ),
    (
        phrase("runs that cost 100 in all"),
        _good(5, 2, 50),
        5,
        Hint("exact-budget", "Spending exactly the budget is allowed."),
    ),
    (
        phrase("4 good runs that cost 104"),
        _good(5, 4, 26),
        0,
        Hint("budget-first", "The budget beats a full window."),
    ),
    (
        phrase("costs of 80, then 21"),
        _good(5, 4, 20) + _good(25, 1, 21),
        0,
        Hint("total-reset", "The total is never reset."),
    ),
    (
        phrase("a late run that costs 97"),
        _good(5, 4) + _good(5, 1, 97),
        0,
        Hint("late-cost", "A late run costs money too."),
    ),
    (
        phrase("a rollback, then good runs"),
        _bad(5, 2) + _good(5, 8) + _good(0, 8),
        0,
        Hint("comes-back", "It stays at 0."),
    ),
]


@exercise("rollout-controller", "build", function_of("steps", "window", "allowed", "budget_cents"))
async def controller(rollout_class: Any) -> None:
    def expect(
        settings: tuple[Any, ...], story: Callable[[], str], runs: list[_Run], to: int, hint: Hint
    ) -> None:
        kit.trying(
            tr("{rollout}, with these runs: {runs}", rollout=f"Rollout{settings}", runs=story())
        )
        rollout = rollout_class(*settings)
        for run in runs:
            rollout.record(*run)
        kit.expect_equal(rollout.percent, to, says=phrase("percent is {value}"), hint=hint)

    for story in _STORIES:
        expect(([5, 25, 100], 4, 1, 100), *story)
    given = Hint("fixed-settings", "Use the settings that it is given.")
    expect(([10, 50], 2, 0, 7), phrase("2 good runs"), _good(10, 2), 50, given)
    expect(([10, 50], 2, 0, 7), phrase("1 failure"), _bad(10), 0, given)
    expect(([10, 50], 2, 0, 7), phrase("a run that costs 8"), _good(10, 1, 8), 0, given)
