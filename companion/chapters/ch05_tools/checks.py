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
from companion.shop import Coupon, Shop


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
            "stop_on_first_tool": (await ending(), "Does a call that raised have a result?"),
            "[refund]": (await ending("refund"), "Does a failed call stop the others in its turn?"),
            "[refund, look_up_order]": (
                await ending("refund", "look_up_order"),
                "Does the rule go through your names, or through the results?",
            ),
            "[refund_order]": (
                await ending("refund_order"),
                "What does the rule return when no name matches?",
            ),
        },
    )


@exercise("tools-find-second-look", "find", NAME)
async def find_second_look(answer: object) -> None:
    kit.trying("watched a run in which refund is switched off after it has been offered")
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
        expected="the function that raises the ModelBehaviorError",
        hint='It puts the agent\'s name in the message. Look near the end of run.readers("name").',
    )


def _hint_for(tools: list[Any], otherwise: str) -> str:
    """A tool with a declared result cannot refuse in prose, and the SDK's error hardly says so."""
    if any(getattr(tool, "output_json_schema", None) for tool in tools):
        return "A tool with an output_type cannot answer in prose. Take it off the decorator."
    return otherwise


async def _told_about_coupon(make_tool: Any, shop: Shop, code: str) -> str:
    clerk: Agent[None] = Agent("Clerk", tools=[make_tool(shop)])
    step = kit.calls("check_coupon", code=code)
    try:
        _, requests = await kit.play(clerk, "Is it valid?", step, "I see.", tools_may_raise=True)
    except UserError as error:
        kit.fail(
            expected="the run goes on",
            got=f"it ends with UserError: {error}",
            hint=_hint_for(
                clerk.tools, "An error function that is None, or returns None, ends the run."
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
    kit.expect_instance(tool, FunctionTool, what="what make_coupon_tool returns")
    kit.expect(
        "Always tell the customer when it expires" in " ".join(tool.description.split()),
        expected="the description includes the sentence about expiry",
        got=repr(tool.description),
        hint="Only one part of a docstring becomes the description.",
    )
    for known in map(shop.coupon, ["WELCOME10", "SPRING20"]):
        kit.trying(f"the model calls check_coupon for {known.code}")
        told = await _told_about_coupon(make_tool, shop, known.code)
        wanted = {"percent_off": known.percent_off, "expires": known.expires}
        kit.expect(
            _json_or_text(told) == wanted,
            expected=f"the model is told {json.dumps(wanted)}",
            got=f"the model is told {told}",
            hint='JSON has double quotes. Read source("ItemHelpers._convert_tool_output").',
        )
    kit.trying("the model calls check_coupon for a code that does not exist")
    told = await _told_about_coupon(make_tool, shop, "FREE99")
    kit.expect(
        "There is no coupon FREE99." in told,
        expected="the model is told 'There is no coupon FREE99.'",
        got=f"the model is told {told!r}",
        hint=_hint_for(
            [tool],
            "The default error function hides every exception, the helpful ones included.",
        ),
    )
    for error in (sqlite3.OperationalError("no login for db-7"), KeyError("db-7")):
        kit.trying(f"the model calls check_coupon, and the shop raises {error!r}")
        failing: Any = _Outage(error)
        told = await _told_about_coupon(make_tool, failing, "WELCOME10")
        kit.expect(
            "db-7" not in told,
            expected="the model is told nothing that the exception says",
            got=f"the model is told {told!r}",
            hint="Pass on the text of NotFound, and of no other class of exception.",
        )


@exercise("tools-stuck-clerk", "repair", function_of())
async def stuck_clerk(make_clerk: Any) -> None:
    kit.trying("make_clerk(), then a run in which the model looks up A-1001 and answers")
    clerk = make_clerk()
    kit.expect_instance(clerk, Agent, what="what make_clerk returns")
    step = kit.calls("look_up_order", order_id="A-1001")
    result, requests = await kit.play(clerk, "Where is A-1001?", step, "It is on its way.")
    first, last = (requests[i].model_settings.tool_choice for i in (0, -1))
    kit.expect(
        first == "look_up_order" or (first == "required" and len(requests[0].tools) == 1),
        expected="the first request forces look_up_order",
        got=f"its tool_choice is {first!r}",
        hint="tool_choice must be the tool's exact name, and the SDK does not check that it is.",
    )
    kit.expect_equal(
        result.final_output,
        "It is on its way.",
        what="the final output is",
        hint="Something ends the run before the model has seen the tool's result.",
    )
    kit.expect(
        last in (None, "auto"),
        expected="the second request forces no tool",
        got=f"its tool_choice is {last!r}",
        hint='An obedient model could never answer. Read source("maybe_reset_tool_choice").',
    )


@dataclass
class _Customer:
    id: str
    verified: bool = False


_NOTHING_PAID = '{"order_id": "", "cents": 0}'


async def _serve(make: Any, customer: _Customer, *turns: Any) -> tuple[Any, Any, list[Any]]:
    """The final output, the requests and the ledger."""
    shop = Shop()
    agent = make(shop)
    kit.expect_instance(agent, Agent, what="what make_after_sales returns")
    kit.expect_equal(
        getattr(agent.output_type, "__name__", None),
        "Receipt",
        what="the agent's output_type is",
        hint="Without an output_type, the SDK turns a tool's final result into a string.",
    )
    result, requests = await kit.play(
        agent, "Refund me.", *turns, _NOTHING_PAID, context=customer, tools_may_raise=True
    )
    return result.final_output, requests, [(r.order_id, r.cents) for r in shop.refunds()]


async def _offers_refund_when_verified(make: Any) -> None:
    for verified, tools in [(False, ["look_up_order"]), (True, ["look_up_order", "refund"])]:
        kit.trying(f"a run for a customer with verified={verified}")
        _, (request,), _ = await _serve(make, _Customer("ada", verified))
        kit.expect_equal(
            sorted(kit.offered(request)),
            tools,
            what="the model is offered",
            hint="is_enabled can be a function of the context wrapper and the agent.",
        )


async def _ends_on_a_receipt(make: Any, order_id: str, *calls: tuple[str, str]) -> None:
    order = Shop().order(order_id)
    asked = " and ".join(f"{tool} for {number}" for tool, number in calls)
    kit.trying(f"in one turn, {order.customer_id}'s model calls {asked}")
    turn = [call for tool, number in calls for call in kit.calls(tool, order_id=number)]
    output, requests, ledger = await _serve(make, _Customer(order.customer_id, True), turn)
    kit.expect_equal(
        ledger,
        [(order.id, order.total_cents)],
        what="the ledger holds",
        hint="Pay the order's total, through the shop that make_after_sales is given.",
    )
    kit.expect_equal(
        len(requests),
        1,
        what="the number of model calls is",
        hint="The stop rule must find the receipt, wherever it is among the turn's results.",
    )
    kit.expect(
        type(output).__name__ == "Receipt" and [(output.order_id, output.cents)] == ledger,
        expected=f"the final output is a Receipt for {order.id} and {order.total_cents} cents",
        got=repr(output),
        hint="The SDK does not convert or validate what a stop rule picks. Pick a Receipt.",
    )


async def _goes_on_without_one(make: Any) -> None:
    refusal = "This customer has no such order."
    for tool, order_id, which, told in [
        ("refund", "A-1003", "ben's order", refusal),
        ("refund", "A-1030", "an order that does not exist", refusal),
        ("look_up_order", "A-1001", "her own order", "shipped"),
    ]:
        kit.trying(f"ada's model calls {tool} for {which}")
        turn = kit.calls(tool, order_id=order_id)
        _, requests, ledger = await _serve(make, _Customer("ada", True), turn)
        kit.expect_equal(
            ledger, [], what="the ledger holds", hint="The context says whose orders may be paid."
        )
        kit.expect_equal(
            len(requests),
            2,
            what="the number of model calls is",
            hint="Nothing was paid, so this result must not end the run. Look at it first.",
        )
        kit.expect_equal(
            kit.tool_results(requests[-1]),
            [told],
            what="the model is told",
            hint=_hint_for(
                make(Shop()).tools,
                "Both kinds of refusal need the same words, and an exception's are hidden.",
            ),
        )


async def _judges_each_turn_by_its_results(make: Any) -> None:
    agent, ada = make(Shop()), _Customer("ada", True)
    for description, turn, model_calls, hint in [
        (
            "ada's model calls refund with no order_id",
            kit.calls("refund"),
            2,
            "A call that failed has a result too. Stop only on one that shows a payment.",
        ),
        (
            "the same agent then refunds A-1002",
            kit.calls("refund", order_id="A-1002"),
            1,
            "An agent serves many runs. Decide from this turn's results alone.",
        ),
        (
            "after a run with a refund, the same agent only looks up an order",
            kit.calls("look_up_order", order_id="A-1001"),
            2,
            "An agent serves many runs. Decide from this turn's results alone.",
        ),
    ]:
        kit.trying(description)
        _, requests = await kit.play(
            agent, "Refund me.", turn, _NOTHING_PAID, context=ada, tools_may_raise=True
        )
        kit.expect_equal(len(requests), model_calls, what="the number of model calls is", hint=hint)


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
            expected="the server is connected during the run",
            got="it was asked for its tools while it was closed",
            hint="The Runner does not connect a server for you.",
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
            expected="the server is closed afterwards",
            got="it is still connected",
            hint="A real server would be left running. Close it however the run ends.",
        )


def _expect_all_tools(request: ModelCall) -> None:
    names = kit.offered(request)
    kit.expect(
        len(set(names)) == 3 and "search" in names,
        expected="the model is offered our search and both of the server's tools",
        got=f"it is offered {names}",
        hint='Of two tools with one name, only one is offered. Read source("MCPConfig").',
    )
    kit.expect_equal(
        [tool.name for tool in request.tools if not getattr(tool, "strict_json_schema", False)],
        [],
        what="the tools whose schemas are not strict are",
        hint="A server's schemas are left as they are unless mcp_config says otherwise.",
    )


@exercise("tools-warehouse", "build", function_of("server", "message", "model"))
async def warehouse(ask_products: Any) -> None:
    kit.trying("ask_products(server, 'Any mugs?', model), with a model that answers at once")
    server, model = _Warehouse(), kit.script("We have plenty.")
    kit.expect_equal(
        await kit.settled(ask_products(server, "Any mugs?", model)),
        "We have plenty.",
        what="ask_products returns",
        hint="Run the agent on the model that you are given, and return the final output.",
    )
    kit.expect_equal(
        [item.get("content") for item in model.calls[0].input],
        ["Any mugs?"],
        what="the model's input is",
        hint="Pass the message to the Runner.",
    )
    _expect_all_tools(model.calls[0])
    server.expect_closed()

    kit.trying("ask_products with a model that raises ConnectionError")
    server, model = _Warehouse(), kit.script(ModelStep.raise_error(ConnectionError()))
    with suppress(ConnectionError):
        returned = await kit.settled(ask_products(server, "Any mugs?", model))
        kit.fail(
            expected="the ConnectionError reaches the caller",
            got=f"ask_products returned {returned!r}",
            hint="Close the server without catching the exception.",
        )
    server.expect_closed()
