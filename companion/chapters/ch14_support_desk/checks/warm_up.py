"""The two questions that come before the stages."""

from contextlib import closing, suppress
from typing import Any

from agents import Agent, MaxTurnsExceeded, ModelBehaviorError, SQLiteSession, function_tool

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise
from companion.reading.recording import watch
from companion.render.messages import Hint, tr
from companion.shop import Shop


def _after_sales(shop: Shop) -> Agent[None]:
    async def is_large(ctx: Any, arguments: dict[str, Any], call_id: str) -> bool:
        return bool(arguments["cents"] > 5000)

    @function_tool(needs_approval=is_large)
    def refund(cents: int) -> int:
        return shop.refund("A-1003", cents).cents

    return Agent(name="After Sales", tools=[refund], handoffs=[Agent(name="Triage")])


@exercise("desk-what-was-paid", "predict", PREDICTIONS)
async def what_was_paid(answer: dict[str, Any]) -> None:
    async def paid(*steps: Any) -> int:
        shop = Shop()
        with suppress(MaxTurnsExceeded, ModelBehaviorError):
            await kit.play(_after_sales(shop), "Refund me.", *steps, "Done.", max_turns=3)
        return len(shop.refunds())

    def small() -> list[Any]:
        return kit.calls("refund", cents=1000)

    kit.expect_predictions(
        answer,
        {
            "one turn: refund 1000, refund 9000": (
                await paid(small() + kit.calls("refund", cents=9000)),
                Hint("approval-per-call", "Is approval asked for a turn, or for a call?"),
            ),
            "one turn: refund 1000, apologise": (
                await paid(small() + kit.calls("apologise")),
                Hint(
                    "unknown-tool-first",
                    "Is the unknown name noticed before the turn's tools start, or after?",
                ),
            ),
            "one turn: hand over, refund 1000": (
                await paid(kit.calls("transfer_to_triage") + small()),
                Hint(
                    "tools-before-handoff",
                    "Which does the Runner deal with first, a turn's tools or its handoff?",
                ),
            ),
            "refund 1000 on every turn, with max_turns=3": (
                await paid(small(), small(), small(), small()),
                Hint(
                    "whole-turns",
                    "A turn is a model call and its tools. How many whole turns are allowed?",
                ),
            ),
        },
    )


@exercise("desk-find-orphan", "find", NAME)
async def find_orphan(answer: object) -> None:
    kit.trying(tr("paused a run, then watched the next message on the same session"))
    agent = _after_sales(Shop())
    with closing(SQLiteSession("ben")) as session:
        await kit.play(agent, "Refund me.", kit.calls("refund", cents=9000), session=session)
        with watch() as run:
            await kit.play(agent, "Any news?", "Not yet.", session=session)
    kit.expect_function(
        answer,
        run,
        ["drop_orphan_function_calls"],
        expected=tr("the function that removes a call that has no result"),
        hint=Hint(
            "follow-the-history",
            'Follow the list through the last lines of source("prepare_input_with_session").',
        ),
    )
