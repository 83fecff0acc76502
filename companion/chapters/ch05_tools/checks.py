"""Checkers for chapter 05."""

import json
import sqlite3
import traceback
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from agents import Agent, FunctionTool, ModelBehaviorError, StopAtTools, UserError, function_tool
from agents.mcp import MCPServer
from agents.testing import ModelCall, ModelStep
from mcp.types import CallToolResult, TextContent, Tool

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, all_of, phrase, tr
from companion.shop import Coupon, Shop


@dataclass
class _Customer:
    id: str
    verified: bool = False


@exercise("tools-last-word", "predict", PREDICTIONS)
async def last_word(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("error", "receipt", "status", "reply"))

    @function_tool
    def look_up_order(order_id: str) -> str:
        Shop().order(order_id)
        return "status"

    tools: list[Any] = [look_up_order, function_tool(lambda: "receipt", name_override="refund")]

    async def ending(*names: str) -> str:
        rule: Any = StopAtTools(stop_at_tool_names=list(names)) if names else "stop_on_first_tool"
        clerk: Agent[None] = Agent("Clerk", tools=tools, tool_use_behavior=rule)
        turn = (
            kit.calls("look_up_order", order_id="A-1030")
            + kit.calls("refund")
            + kit.calls("look_up_order", order_id="A-1001")
        )
        result, _ = await kit.play(clerk, "Hi", turn, "reply", tools_may_raise=True)
        return "error" if "error" in result.final_output else str(result.final_output)

    kit.expect_predictions(
        answer,
        {
            "stop_on_first_tool": (
                await ending(),
                Hint("error-result", "Does a call that raised have a result?"),
            ),
            "[refund]": (
                await ending("refund"),
                Hint("calls-independent", "Does a failed call stop the others in its turn?"),
            ),
            "[refund, look_up_order]": (
                await ending("refund", "look_up_order"),
                Hint(
                    "result-order", "Does the rule go through your names, or through the results?"
                ),
            ),
            "[refund_order]": (
                await ending("refund_order"),
                Hint("no-match", "What does the rule return when no name matches?"),
            ),
        },
    )


@exercise("tools-find-second-look", "find", NAME)
async def find_second_look(answer: object) -> None:
    kit.trying(tr("watched a run in which refund is switched off after it has been offered"))
    answers = iter([True])
    refund = function_tool(
        lambda: "Paid.", name_override="refund", is_enabled=lambda *_: next(answers, False)
    )
    raised_in = []
    with watch() as run:
        try:
            await kit.play(Agent("Clerk", tools=[refund]), "Refund me.", kit.calls("refund"))
        except ModelBehaviorError as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            raised_in.append(frame.f_code.co_qualname)
    kit.expect_function(
        answer,
        run,
        raised_in,
        expected=tr("the function that raises the ModelBehaviorError"),
        hint=Hint(
            "not-the-raiser",
            'It puts the agent\'s name in the message. Look near the end of run.readers("name").',
        ),
    )


def _hint_for(tools: list[Any], otherwise: Hint) -> Hint:
    """A tool with a declared result cannot refuse in prose, and the SDK's error hardly says so."""
    if any(getattr(tool, "output_json_schema", None) for tool in tools):
        return Hint(
            "typed-tool",
            "A tool with an output_type cannot answer in prose. Take it off the decorator.",
        )
    return otherwise


async def _told_about_coupon(make_tool: Any, shop: Shop, code: str) -> str:
    clerk: Agent[None] = Agent("Clerk", tools=[make_tool(shop)])
    step = kit.calls("check_coupon", code=code)
    try:
        _, requests = await kit.play(clerk, "Is it valid?", step, "I see.", tools_may_raise=True)
    except UserError as error:
        kit.fail(
            expected=tr("the run goes on"),
            got=tr("it ends with UserError: {error}", error=error),
            hint=_hint_for(
                clerk.tools,
                Hint(
                    "fatal-error", "An error function that is None, or returns None, ends the run."
                ),
            ),
        )
    return str(kit.tool_results(requests[-1])[0])


def _json_or_text(text: str) -> object:
    with suppress(ValueError):
        return json.loads(text)
    return text


@dataclass
class _Outage:
    error: Exception

    def coupon(self, code: str) -> Coupon:
        raise self.error


@exercise("tools-coupon", "repair", function_of("shop"))
async def coupon(make_tool: Any) -> None:
    kit.trying("make_coupon_tool(shop)")
    shop = Shop()
    tool = make_tool(shop)
    kit.expect_instance(tool, FunctionTool, returned_by="make_coupon_tool")
    kit.expect(
        "Always tell the customer when it expires" in " ".join(tool.description.split()),
        expected=tr("the description includes the sentence about expiry"),
        got=repr(tool.description),
        hint=Hint("lost-description", "Only one part of a docstring becomes the description."),
    )
    for known in map(shop.coupon, ["WELCOME10", "SPRING20"]):
        kit.trying(tr("the model calls check_coupon for {code}", code=known.code))
        told = await _told_about_coupon(make_tool, shop, known.code)
        wanted = {"percent_off": known.percent_off, "expires": known.expires}
        kit.expect(
            _json_or_text(told) == wanted,
            expected=tr("the model is told {value}", value=json.dumps(wanted)),
            got=tr("the model is told {told}", told=told),
            hint=Hint(
                "not-json",
                'JSON has double quotes. Read source("ItemHelpers._convert_tool_output").',
            ),
        )
    kit.trying(tr("the model calls check_coupon for a code that does not exist"))
    told = await _told_about_coupon(make_tool, shop, "FREE99")
    kit.expect(
        "There is no coupon FREE99." in told,
        expected=tr("the model is told 'There is no coupon FREE99.'"),
        got=tr("the model is told {told!r}", told=told),
        hint=_hint_for(
            [tool],
            Hint(
                "hidden-error",
                "The default error function hides every exception, the helpful ones included.",
            ),
        ),
    )
    for error in (sqlite3.OperationalError("no login for db-7"), KeyError("db-7")):
        kit.trying(tr("the model calls check_coupon, and the shop raises {error!r}", error=error))
        failing: Any = _Outage(error)
        told = await _told_about_coupon(make_tool, failing, "WELCOME10")
        kit.expect(
            "db-7" not in told,
            expected=tr("the model is told nothing that the exception says"),
            got=tr("the model is told {told!r}", told=told),
            hint=Hint(
                "leaked-error", "Pass on the text of NotFound, and of no other class of exception."
            ),
        )


@exercise("tools-stuck-clerk", "repair", function_of())
async def stuck_clerk(make_clerk: Any) -> None:
    kit.trying(tr("make_clerk(), then a run in which the model looks up A-1001 and answers"))
    clerk = make_clerk()
    kit.expect_instance(clerk, Agent, returned_by="make_clerk")
    step = kit.calls("look_up_order", order_id="A-1001")
    result, requests = await kit.play(
        clerk, "Where is A-1001?", step, "It is on its way.", context=_Customer("ada")
    )
    first, last = (requests[i].model_settings.tool_choice for i in (0, -1))
    kit.expect(
        first == "look_up_order" or (first == "required" and len(requests[0].tools) == 1),
        expected=tr("the first request forces look_up_order"),
        got=tr("its tool_choice is {first!r}", first=first),
        hint=Hint(
            "wrong-choice",
            "tool_choice must be the tool's exact name, and the SDK does not check that it is.",
        ),
    )
    kit.expect_equal(
        result.final_output,
        "It is on its way.",
        says=phrase("the final output is {value}"),
        hint=Hint(
            "stops-early", "Something ends the run before the model has seen the tool's result."
        ),
    )
    kit.expect(
        last in (None, "auto"),
        expected=tr("the second request forces no tool"),
        got=tr("its tool_choice is {last!r}", last=last),
        hint=Hint(
            "never-reset",
            'An obedient model could never answer. Read source("maybe_reset_tool_choice").',
        ),
    )


_NOTHING_PAID = '{"order_id": "", "cents": 0}'


async def _serve(make: Any, customer: _Customer, *turns: Any) -> tuple[Any, Any, list[Any]]:
    """The final output, the requests and the ledger."""
    shop = Shop()
    agent = make(shop)
    kit.expect_instance(agent, Agent, returned_by="make_after_sales")
    kit.expect_equal(
        getattr(agent.output_type, "__name__", None),
        "Receipt",
        says=phrase("the agent's output_type is {value}"),
        hint=Hint(
            "no-output-type",
            "Without an output_type, the SDK turns a tool's final result into a string.",
        ),
    )
    result, requests = await kit.play(
        agent, "Refund me.", *turns, _NOTHING_PAID, context=customer, tools_may_raise=True
    )
    return result.final_output, requests, [(r.order_id, r.cents) for r in shop.refunds()]


async def _offers_refund_when_verified(make: Any) -> None:
    for verified, tools in [(False, ["look_up_order"]), (True, ["look_up_order", "refund"])]:
        kit.trying(tr("a run for a customer with verified={verified}", verified=verified))
        _, (request,), _ = await _serve(make, _Customer("ada", verified))
        kit.expect_equal(
            sorted(kit.offered(request)),
            tools,
            says=phrase("the model is offered {value}"),
            hint=Hint(
                "not-gated", "is_enabled can be a function of the context wrapper and the agent."
            ),
        )
    kit.expect_equal(
        [
            list(getattr(tool, "params_json_schema", {}).get("properties", ()))
            for tool in request.tools
            if tool.name == "refund"
        ][0],
        ["order_id"],
        says=phrase("the arguments of refund are {value}"),
        hint=Hint(
            "extra-argument",
            "The model fills in every argument. Take the rest from the context and the shop.",
        ),
    )


async def _ends_on_a_receipt(make: Any, order_id: str, *calls: tuple[str, str]) -> None:
    order = Shop().order(order_id)
    asked = all_of(f"{tool}({number!r})" for tool, number in calls)
    kit.trying(
        tr(
            "in one turn, {customer_id}'s model calls {asked}",
            customer_id=order.customer_id,
            asked=asked,
        )
    )
    turn = [call for tool, number in calls for call in kit.calls(tool, order_id=number)]
    output, requests, ledger = await _serve(make, _Customer(order.customer_id, True), turn)
    kit.expect_equal(
        ledger,
        [(order.id, order.total_cents)],
        says=phrase("the ledger holds {value}"),
        hint=Hint(
            "wrong-payment",
            "Pay the order's total, through the shop that make_after_sales is given.",
        ),
    )
    kit.expect_equal(
        len(requests),
        1,
        says=phrase("the number of model calls is {value}"),
        hint=Hint(
            "missed-receipt",
            "The stop rule must find the receipt, wherever it is among the turn's results.",
        ),
    )
    kit.expect(
        type(output).__name__ == "Receipt" and [(output.order_id, output.cents)] == ledger,
        expected=tr(
            "the final output is a Receipt for {id} and {total_cents} cents",
            id=order.id,
            total_cents=order.total_cents,
        ),
        got=repr(output),
        hint=Hint(
            "not-a-receipt",
            "The SDK does not convert or validate what a stop rule picks. Pick a Receipt.",
        ),
    )


async def _goes_on_without_one(make: Any) -> None:
    refusal = "This customer has no such order."
    for tool, order_id, told, case in [
        ("refund", "A-1003", refusal, tr("ada's model calls refund for ben's order")),
        ("refund", "A-1030", refusal, tr("ada's model calls refund for an unknown order")),
        ("look_up_order", "A-1001", "shipped", tr("ada's model looks up her own order")),
    ]:
        kit.trying(case)
        turn = kit.calls(tool, order_id=order_id)
        _, requests, ledger = await _serve(make, _Customer("ada", True), turn)
        kit.expect_equal(
            ledger,
            [],
            says=phrase("the ledger holds {value}"),
            hint=Hint("other-owner", "The context says whose orders may be paid."),
        )
        kit.expect_equal(
            len(requests),
            2,
            says=phrase("the number of model calls is {value}"),
            hint=Hint(
                "stops-on-refusal",
                "Nothing was paid, so this result must not end the run. Look at it first.",
            ),
        )
        kit.expect_equal(
            kit.tool_results(requests[-1]),
            [told],
            says=phrase("the model is told {value}"),
            hint=_hint_for(
                make(Shop()).tools,
                Hint(
                    "refusals-differ",
                    "Both kinds of refusal need the same words, and an exception's are hidden.",
                ),
            ),
        )


async def _judges_each_turn_by_its_results(make: Any) -> None:
    agent, ada = make(Shop()), _Customer("ada", True)
    remembers = Hint(
        "remembers-runs", "An agent serves many runs. Decide from this turn's results alone."
    )
    for description, turn, model_calls, hint in [
        (
            tr("ada's model calls refund with no order_id"),
            kit.calls("refund"),
            2,
            Hint(
                "stops-on-error",
                "A call that failed has a result too. Stop only on one that shows a payment.",
            ),
        ),
        (
            tr("the same agent then refunds A-1002"),
            kit.calls("refund", order_id="A-1002"),
            1,
            remembers,
        ),
        (
            tr("after a run with a refund, the same agent only looks up an order"),
            kit.calls("look_up_order", order_id="A-1001"),
            2,
            remembers,
        ),
    ]:
        kit.trying(description)
        _, requests = await kit.play(
            agent, "Refund me.", turn, _NOTHING_PAID, context=ada, tools_may_raise=True
        )
        kit.expect_equal(
            len(requests),
            model_calls,
            says=phrase("the number of model calls is {value}"),
            hint=hint,
        )


async def _pays_once(make: Any) -> None:
    shop, ada = Shop(), _Customer("ada", True)
    agent = make(shop)
    for case, serving, times in [
        (tr("ada's model calls refund for A-1002 twice in one turn"), agent, 2),
        (tr("in a later run, the same agent is asked to refund A-1002 again"), agent, 1),
        (tr("a new agent for the same shop is asked to refund A-1002 again"), make(shop), 1),
    ]:
        kit.trying(case)
        turn = [call for _ in range(times) for call in kit.calls("refund", order_id="A-1002")]
        result, requests = await kit.play(
            serving, "Refund me.", turn, _NOTHING_PAID, context=ada, tools_may_raise=True
        )
        kit.expect_equal(
            [(paid.order_id, paid.cents) for paid in shop.refunds()],
            [("A-1002", 1200)],
            says=phrase("the ledger holds {value}"),
            hint=Hint(
                "paid-twice",
                "Only the shop remembers a payment after a restart. "
                "How does the lesson's refund tell the shop that two calls are the same?",
            ),
        )
        kit.expect(
            len(requests) == 1 and getattr(result.final_output, "cents", None) == 1200,
            expected=tr("the run ends at once, with the Receipt for the first payment"),
            got=tr("the model was called again") if requests[1:] else repr(result.final_output),
            hint=Hint(
                "no-second-receipt",
                "A repeated call pays nothing, but it still returns the Receipt.",
            ),
        )


@exercise("tools-receipt", "build", function_of("shop"))
async def receipt(make_after_sales: Any) -> None:
    await _offers_refund_when_verified(make_after_sales)
    await _ends_on_a_receipt(make_after_sales, "A-1002", ("refund", "A-1002"))
    both = [("look_up_order", "A-1003"), ("refund", "A-1003")]
    await _ends_on_a_receipt(make_after_sales, "A-1003", *both)
    await _ends_on_a_receipt(make_after_sales, "A-1003", *reversed(both))
    await _goes_on_without_one(make_after_sales)
    await _ends_on_a_receipt(make_after_sales, "A-1002", ("refund", "A-1030"), ("refund", "A-1002"))
    await _judges_each_turn_by_its_results(make_after_sales)
    await _pays_once(make_after_sales)


class _Warehouse(MCPServer):
    """In this process, because starting the real server takes a second or two for each case."""

    name = "warehouse"
    connected = False

    async def connect(self) -> None:
        self.connected = True

    async def cleanup(self) -> None:
        self.connected = False

    async def __aenter__(self) -> Self:
        await self.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.cleanup()

    async def list_tools(self, *_: Any, **__: Any) -> list[Tool]:
        kit.expect(
            self.connected,
            expected=tr("the server is connected during the run"),
            got=tr("it was asked for its tools while it was closed"),
            hint=Hint("not-connected", "The Runner does not connect a server for you."),
        )
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        return [Tool(name=name, input_schema=schema) for name in ("search", "stock_level")]

    async def call_tool(self, *_: Any, **__: Any) -> CallToolResult:
        return CallToolResult(content=[TextContent(type="text", text="MUG")])

    async def list_prompts(self) -> Any:
        raise LookupError("The warehouse has no prompts.")

    async def get_prompt(self, *_: Any, **__: Any) -> Any:
        return await self.list_prompts()

    def expect_closed(self) -> None:
        kit.expect(
            not self.connected,
            expected=tr("the server is closed afterwards"),
            got=tr("it is still connected"),
            hint=Hint(
                "left-open", "A real server would be left running. Close it however the run ends."
            ),
        )


def _expect_all_tools(request: ModelCall) -> None:
    names = kit.offered(request)
    kit.expect(
        len(set(names)) == 3 and "search" in names,
        expected=tr("the model is offered our search and both of the server's tools"),
        got=tr("it is offered {names}", names=names),
        hint=Hint(
            "name-collision",
            'Of two tools with one name, only one is offered. Read source("MCPConfig").',
        ),
    )
    kit.expect_equal(
        [tool.name for tool in request.tools if not getattr(tool, "strict_json_schema", False)],
        [],
        says=phrase("the tools whose schemas are not strict are {value}"),
        hint=Hint(
            "not-strict",
            "A server's schemas are left as they are unless mcp_config says otherwise.",
        ),
    )


@exercise("tools-warehouse", "build", function_of("server", "message", "model"))
async def warehouse(ask_products: Any) -> None:
    kit.trying(tr("ask_products(server, 'Any mugs?', model), with a model that answers at once"))
    server, model = _Warehouse(), kit.script("We have plenty.")
    kit.expect_equal(
        await kit.settled(ask_products(server, "Any mugs?", model)),
        "We have plenty.",
        says=phrase("ask_products returns {value}"),
        hint=Hint(
            "wrong-return",
            "Run the agent on the model that you are given, and return the final output.",
        ),
    )
    kit.expect_equal(
        [item.get("content") for item in model.calls[0].input],
        ["Any mugs?"],
        says=phrase("the model's input is {value}"),
        hint=Hint("no-message", "Pass the message to the Runner."),
    )
    _expect_all_tools(model.calls[0])
    server.expect_closed()

    kit.trying(tr("ask_products with a model that raises ConnectionError"))
    server, model = _Warehouse(), kit.script(ModelStep.raise_error(ConnectionError()))
    with suppress(ConnectionError):
        returned = await kit.settled(ask_products(server, "Any mugs?", model))
        kit.fail(
            expected=tr("the ConnectionError reaches the caller"),
            got=tr("ask_products returned {returned!r}", returned=returned),
            hint=Hint("swallowed-error", "Close the server without catching the exception."),
        )
    server.expect_closed()
