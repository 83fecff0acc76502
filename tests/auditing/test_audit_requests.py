"""The rules about texts, callbacks, options and requests: each with its proof and look-alikes."""

import asyncio
import functools
import json
from pathlib import Path
from typing import Any, Literal

import httpx2
import pytest
from agents import (
    Agent,
    AgentOutputSchema,
    ComputerTool,
    FileSearchTool,
    FunctionTool,
    HostedMCPTool,
    InputGuardrail,
    ModelRetrySettings,
    ModelSettings,
    MultiProvider,
    OpenAIChatCompletionsModel,
    OpenAIProvider,
    OpenAIResponsesModel,
    OutputGuardrail,
    RunConfig,
    Runner,
    ShellTool,
    ToolSearchTool,
    UserError,
    WebSearchTool,
    function_tool,
    handoff,
    tool_namespace,
)
from agents.mcp import MCPServerStdio
from agents.model_settings import MCPToolChoice
from agents.testing import ScriptedModel
from audit_support import call, forced, offered, run, summary, tool, verdict
from openai import AsyncOpenAI, BadRequestError
from pydantic import BaseModel

from companion import audit


class Ticket(BaseModel):
    summary: str


def clerk(**fields):
    return Agent(name="Clerk", **fields)


def rules(agent, **config):
    return [rule for rule, _, _ in summary(agent, **config)]


def choosing(choice, *tools, **fields):
    return clerk(model_settings=ModelSettings(tool_choice=choice), tools=list(tools), **fields)


def taking(kind, **options):
    def locate(point: kind) -> str: ...

    return function_tool(locate, **options)


# Texts


def test_instructions_in_second_place_reach_no_model():
    agent = Agent("Clerk", "Be brief.")
    assert rules(agent) == rules(Agent("Triage", handoffs=[agent])) == ["instructions-misplaced"]
    assert run(agent, "Hi")[1][0].system_instructions is None


def test_a_description_that_someone_reads_is_fine():
    assert not rules(Agent("Triage", handoffs=[Agent("Clerk", "Knows where orders are.")]))
    assert not rules(Agent("Clerk", "Be brief.", instructions="Help."))


def test_a_placeholder_is_sent_as_it_is():
    agent = clerk(instructions="The tier is {tier}, says {customer.name}.")
    (finding,) = audit(agent).findings
    assert "{tier} and {customer.name}" in finding.reason
    assert "{tier}" in run(agent, "Hi")[1][0].system_instructions


@pytest.mark.parametrize(
    "text",
    [
        'Reply as {"status": "ok"} or {}.',
        "Begin with `Dear {name}`.",
        "```\nprint(f'{total}')\n```",
        "Link to https://shop.example/orders/{id}.",
        r"Keep ${HOME}, {{name}}, \frac{a}{2}, {1} and [0-9]{3} as they are.",
    ],
)
def test_braces_for_the_model_are_fine(text):
    assert not rules(clerk(instructions=text))


def test_a_name_with_no_ascii_is_lost():
    triage = Agent("Triage", handoffs=[Agent("订单助手")])
    assert rules(triage) == ["name-unreadable"]
    assert offered(run(triage, "Hi")[1][0]) == ["transfer_to_____"]
    triage.handoffs = [handoff(Agent("订单助手"), tool_name_override="orders"), Agent("VIP 客户")]
    assert not rules(triage)


def test_a_section_of_a_docstring_is_dropped():
    def refund(order_id: str) -> str:
        """Refund an order.

        Important:
            Ask first.

        Args:
            order_id: The order.
        """

    def find(order_id: str) -> str:
        """Find an order.

        Note: it may be slow.

        Args:
            order_id: The order.
        """

    agent = clerk(tools=[function_tool(refund)])
    assert rules(agent) == ["docstring-dropped"]
    assert "Ask first" not in run(agent, "Hi")[1][0].tools[0].description
    fine = [function_tool(find), function_tool(refund, description_override="Ask, then refund.")]
    assert not rules(clerk(tools=fine))


# Callbacks


def one(only):
    return verdict(False)


def none():
    return True


@pytest.mark.parametrize(
    "fields, config, steps",
    [
        ({"input_guardrails": [InputGuardrail(one)]}, {}, ["Hi"]),
        ({"output_guardrails": [OutputGuardrail(one)]}, {}, ["Hi"]),
        ({"tools": [tool("t", is_enabled=one)]}, {}, ["Hi"]),
        ({"tools": [tool("t", needs_approval=one)]}, {}, [call("t")]),
        ({"tools": [tool("t")], "tool_use_behavior": one}, {}, [call("t")]),
        ({"handoffs": [handoff(Agent("B"), input_filter=none)]}, {}, [call("transfer_to_b")]),
        ({"prompt": none}, {}, ["Hi"]),
        ({}, {"call_model_input_filter": none}, ["Hi"]),
        ({}, {"output_guardrails": [OutputGuardrail(one)]}, ["Hi"]),
    ],
)
def test_a_callback_with_the_wrong_parameters_raises(fields, config, steps):
    assert rules(clerk(**fields), **config)[0] == "callback-arity"
    with pytest.raises((TypeError, UserError), match="positional argument"):
        run(clerk(**fields), *steps, **config)


def test_defaults_partials_and_decorators_that_supply_an_argument_are_fine():
    def check(limit, ctx, agent, output, spare=None):
        return verdict(False)

    supplied = functools.wraps(check)(lambda *given: check(5, *given))
    functions = [supplied, functools.partial(check, 5), lambda *_: verdict(False)]
    agent = clerk(output_guardrails=[OutputGuardrail(each, "check") for each in functions])
    assert not rules(agent) and run(agent, "Hi")[0].final_output == "Hi"


# Options and endings


def test_a_misspelt_key_is_ignored():
    (finding,) = audit(clerk(mcp_config={"convert_schema_to_strict": True})).findings
    assert "Did you mean convert_schemas_to_strict" in finding.fix
    agent = clerk(tools=[tool("pay")], tool_use_behavior={"stop_at_tools": ["pay"]})
    assert rules(agent) == ["option-unknown"]
    assert run(agent, call("pay"), "Went on.")[0].final_output == "Went on."


@pytest.mark.parametrize(
    "agent",
    [
        choosing("refnd", tool("refund")),
        choosing("refund", tool("refund", is_enabled=False)),
        choosing("required"),
        choosing("web_search", tool("refund")),
    ],
)
def test_a_tool_choice_is_sent_though_no_such_tool_is(agent):
    assert summary(agent) == [("tool-choice-unknown", "Clerk", "error")]
    request = run(agent, "Hi")[1][0]
    assert request.model_settings.tool_choice == agent.model_settings.tool_choice
    assert request.model_settings.tool_choice not in offered(request)


def test_the_runs_tool_choice_is_imposed_on_a_handoffs_target():
    triage = Agent("Triage", tools=[tool("find")], handoffs=[clerk()])
    config = {"model_settings": ModelSettings(tool_choice="find")}
    assert summary(triage, **config) == [("tool-choice-unknown", "Clerk", "error")]
    last = run(triage, call("find"), call("transfer_to_clerk"), "Hi", **config)[1][-1]
    assert (last.model_settings.tool_choice, last.tools) == ("find", [])


def hosted_server():
    return HostedMCPTool({"type": "mcp", "server_label": "stock", "server_url": "https://x.test"})


@pytest.mark.parametrize(
    "agent",
    [
        choosing("refund", tool("refund", is_enabled=lambda ctx, agent: True)),
        choosing("transfer_to_b", handoffs=[Agent("B")]),
        choosing("required", handoffs=[Agent("B")]),
        choosing("web_search", WebSearchTool()),
        choosing("web_search_preview", WebSearchTool()),
        choosing("file_search", FileSearchTool(["store"])),
        choosing("shell", ShellTool(lambda request: "")),
        choosing("computer", ComputerTool(lambda **_: None, on_safety_check=one)),
        choosing(MCPToolChoice("stock", "count"), hosted_server()),
        choosing("count", mcp_servers=[MCPServerStdio({"command": "never-started"})]),
        choosing("crm.find", *tool_namespace(name="crm", description="C", tools=[tool("find")])),
    ],
)
def test_every_way_to_name_a_tool_is_fine(agent):
    assert not rules(agent)


def test_retries_need_a_policy():
    retry = ModelRetrySettings(max_retries=2, backoff={"initial_delay": 0})
    agent = clerk(model_settings=ModelSettings(retry=retry))
    assert rules(agent) == ["retry-without-policy"]
    with pytest.raises(ConnectionError):
        run(agent, ConnectionError(), "Hi")
    config = {"model_settings": ModelSettings(retry=ModelRetrySettings(policy=lambda _: True))}
    assert not rules(agent, **config)
    assert run(agent, ConnectionError(), "Hi", **config)[0].final_output == "Hi"


def test_a_target_with_no_output_type_answers_in_prose():
    triage = Agent("Triage", handoffs=[clerk()], output_type=Ticket)
    assert summary(triage) == [("output-type-lost", "Triage", "warning")]
    assert run(triage, call("transfer_to_clerk"), "Prose.")[0].final_output == "Prose."


def test_a_typed_target_a_router_and_an_agent_tool_lose_no_type():
    router = Agent("Router", handoffs=[clerk(output_type=list[Ticket])], **forced())
    helper = Agent("Helper").as_tool("ask", "Ask.")
    assert not rules(Agent("Triage", handoffs=[router], tools=[helper], output_type=Ticket))


# The adapters


def deferred():
    return tool("rare", defer_loading=True)


REQUESTS = [
    ([tool("find")], None),
    ([WebSearchTool()], None),
    ([ShellTool(lambda request: "")], None),
    ([deferred()], None),
    ([deferred(), ToolSearchTool()], None),
    ([deferred(), ToolSearchTool()], "rare"),
    ([deferred(), ToolSearchTool(), ToolSearchTool()], None),
    ([tool("find"), ToolSearchTool()], None),
    ([FileSearchTool(["store"], max_num_results=51)], None),
    (tool_namespace(name="crm", description="C", tools=[tool("find")]), None),
    (tool_namespace(name="crm", description="C", tools=[tool("find")]), "find"),
    ([hosted_server()], MCPToolChoice("stock", "count")),
]


def client(sent):
    def refuse(request):
        sent.append(json.loads(request.content))
        return httpx2.Response(400, json={})

    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(refuse), trust_env=False)
    return AsyncOpenAI(api_key="none", base_url="http://model.test", http_client=transport)


@pytest.mark.parametrize("by_name", [False, True], ids=["object", "name"])
@pytest.mark.parametrize("adapter", [OpenAIResponsesModel, OpenAIChatCompletionsModel])
def test_a_refusal_is_reported_exactly_when_the_adapter_sends_nothing(adapter, by_name):
    sent = []
    server = client(sent)
    provider = OpenAIProvider(openai_client=server, use_responses=adapter is OpenAIResponsesModel)
    for tools, choice in REQUESTS:
        sent.clear()
        agent = choosing(choice, *tools, model="m" if by_name else adapter("m", server))
        with pytest.raises((UserError, BadRequestError)):
            asyncio.run(Runner.run(agent, "Hi", run_config=RunConfig(model_provider=provider)))
        assert ("adapter-refuses" in rules(agent, model_provider=provider)) == (not sent), tools


def test_a_script_is_blamed_only_for_what_both_adapters_refuse():
    assert not rules(clerk(tools=[WebSearchTool()], model=ScriptedModel([])))
    assert rules(clerk(tools=[deferred()], model=ScriptedModel([]))) == ["adapter-refuses"]


def test_a_slash_in_a_models_name_is_taken_for_a_provider():
    agent = clerk(model="meta-llama/llama-3")
    assert rules(agent) == ["model-prefix-unknown"]
    with pytest.raises(UserError, match="Unknown prefix"):
        MultiProvider().get_model(agent.model)
    assert not rules(agent, model_provider=MultiProvider(unknown_prefix_mode="model_id"))
    assert not rules(agent, model="litellm/anthropic/claude") + rules(agent, model="openai/gpt-5")


# The API


@pytest.mark.parametrize("kind", [tuple[int, int], set[str], Any, Path, list[tuple[int, str]]])
def test_a_tool_and_a_handoff_are_held_to_the_strict_rules(kind):
    class Form(BaseModel):
        point: kind

    route = handoff(Agent("B"), input_type=Form, on_handoff=lambda ctx, form: None)
    findings = audit(clerk(tools=[taking(kind)], handoffs=[route])).findings
    assert [each.rule for each in findings] == ["tool-schema"] * 2
    assert "locate, at point" in findings[0].reason and "transfer_to_b, at" in findings[1].reason


@pytest.mark.parametrize("kind", [int | None, tuple[int, ...], list[Ticket], Literal["a"], Ticket])
def test_ordinary_parameters_are_fine(kind):
    assert not rules(clerk(tools=[taking(kind)], handoffs=[handoff(Agent("B"))]))


def test_a_tool_that_is_not_strict_still_needs_its_arrays_items():
    assert rules(clerk(tools=[taking(tuple[int, int], strict_mode=False)])) == ["tool-schema"]
    for kind in (dict[str, int], set[str], Any, list):
        assert not rules(clerk(tools=[taking(kind, strict_mode=False)]))
    odd = FunctionTool("odd", "", {"properties": 7}, print, strict_json_schema=False)
    assert not rules(clerk(tools=[odd], output_type=AgentOutputSchema(dict[str, int], False)))


@pytest.mark.parametrize("name", ["look up", "查询", "a.b", "x" * 65])
def test_a_name_that_the_api_rules_out(name):
    assert rules(clerk(tools=[tool(name)])) == ["tool-name"]
    assert rules(clerk(handoffs=[handoff(Agent("B"), tool_name_override=name)])) == ["tool-name"]


@pytest.mark.parametrize(
    "fields, refused",
    [
        ({"model_settings": {"temperature": 2.5}}, True),
        ({"model_settings": {"temperature": 2, "top_p": 0}}, False),
        ({"model_settings": {"metadata": {str(n): "" for n in range(17)}}}, True),
        ({"model": "gpt-4.1", "model_settings": {"reasoning": {"effort": "low"}}}, True),
        ({"model": "gpt-5", "model_settings": {"reasoning": {"effort": "low"}}}, False),
        ({"model": "litellm/x", "tools": [tool(f"t{n}") for n in range(129)]}, True),
        ({"model": "litellm/x", "tools": [tool(f"t{n}") for n in range(128)]}, False),
        ({"prompt": {"id": "pmpt_1"}}, True),
    ],
)
def test_settings_that_the_api_rules_out(fields, refused):
    assert rules(clerk(**fields)) == ["request-refused"] * refused


def test_implicit_settings_follow_the_runs_model():
    assert not rules(clerk(), model="gpt-4.1")


def test_a_function_may_build_the_agent_and_the_config():
    report = audit(lambda: Agent("Clerk", "Be brief."), lambda: RunConfig(model="x/y"))
    assert [each.rule for each in report.findings] == [
        "model-prefix-unknown",
        "instructions-misplaced",
    ]
