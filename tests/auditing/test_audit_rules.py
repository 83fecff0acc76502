"""Each rule: the finding, a run that proves its consequence, and the look-alikes that are fine."""

import asyncio
import copy
import functools

import pytest
from agents import (
    Agent,
    AgentOutputSchema,
    InputGuardrail,
    InputGuardrailTripwireTriggered,
    MaxTurnsExceeded,
    ModelSettings,
    OutputGuardrail,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    ToolsToFinalOutputResult,
    UserError,
    WebSearchTool,
    handoff,
    tool_namespace,
)
from agents.mcp import MCPServerStdio
from agents.models.openai_responses import Converter
from audit_support import (
    call,
    forced,
    obedient,
    offered,
    on_input,
    on_output,
    run,
    summary,
    tool,
    verdict,
)
from pydantic import BaseModel

from companion import audit, explain_schema


class Ticket(BaseModel):
    summary: str


def desk(*targets, **fields):
    return Agent(name="Triage", handoffs=list(targets), **fields)


def unconnected_server():
    return MCPServerStdio({"command": "never-started"}, name="stock")


def plain(ctx, agent, text):
    return verdict(False)


# Shared objects


def test_a_shared_list_gives_one_agent_the_others_tool():
    clerk = Agent(name="Clerk", tools=[tool("look_up_order")])
    manager = clerk.clone(name="Manager")
    assert summary(desk(clerk, manager)) == [("shared-list", "Manager", "warning")]
    manager.tools.append(tool("refund"))
    assert "refund" in offered(run(clerk, "Hello.")[1][0])


@pytest.mark.parametrize(
    "field, entry",
    [
        ("handoffs", Agent(name="Products")),
        ("mcp_servers", unconnected_server()),
        ("input_guardrails", on_input()),
        ("output_guardrails", on_output()),
    ],
)
def test_every_list_can_be_shared(field, entry):
    clerk = Agent(name="Clerk", **{field: [entry]})
    triage = desk(clerk, clerk.clone(name="Manager"))
    (finding,) = audit(triage, RunConfig(run_handoff_input_guardrails=True)).findings
    assert finding.rule == "shared-list" and field in finding.reason


def test_shared_settings_change_the_other_agents_request():
    clerk = Agent(name="Clerk", model_settings=ModelSettings(temperature=0))
    manager = clerk.clone(name="Manager")
    assert summary(desk(clerk, manager)) == [("shared-settings", "Manager", "warning")]
    manager.model_settings.temperature = 1
    assert run(clerk, "Hello.")[1][0].model_settings.temperature == 1
    own = clerk.clone(name="Manager", model_settings=copy.deepcopy(clerk.model_settings))
    assert summary(desk(clerk, own)) == []


def test_a_shared_mcp_config_counts_as_settings():
    clerk = Agent(name="Clerk", mcp_config={"convert_schemas_to_strict": True})
    assert summary(desk(clerk, clerk.clone(name="M"))) == [("shared-settings", "M", "warning")]


def test_a_clone_with_its_own_list_empty_lists_and_implicit_settings_is_fine():
    clerk = Agent(name="Clerk", model="gpt-5.4-mini", tools=[tool("look_up_order")])
    assert summary(desk(clerk, clerk.clone(name="Manager", tools=[*clerk.tools]))) == []


def test_an_agent_reached_twice_shares_nothing_with_itself():
    clerk = Agent(name="Clerk", tools=[tool("look_up_order")])
    assert summary(desk(clerk, tools=[clerk.as_tool("ask", "", run_config=RunConfig())])) == []


# Names


@pytest.mark.parametrize("names", [("订单助手", "售后助手"), ("After Sales", "after-sales")])
def test_colliding_handoffs_leave_only_the_last(names):
    triage = desk(Agent(name=names[0]), handoff(Agent(name=names[1])))
    assert summary(triage) == [("name-collision", "Triage", "error")]
    assert audit(triage).findings[0].reason.endswith(f"the last, the handoff to {names[1]}.")
    assert [each.agent_name for each in run(triage, "Hello.")[1][0].handoffs] == [names[1]]


def test_colliding_tools_leave_only_the_last():
    first, second = [], []
    clerk = Agent(name="Clerk", tools=[tool("refund", first), tool("refund", second)])
    assert summary(clerk) == [("name-collision", "Clerk", "error")]
    run(clerk, call("refund"), "Done.")
    assert (first, second) == ([], ["refund"])


def test_a_handoff_hides_a_tool_of_the_same_name():
    triage = desk(Agent(name="Clerk"), tools=[tool("transfer_to_clerk")])
    assert summary(triage) == [("name-collision", "Triage", "error")]
    assert run(triage, "Hello.")[1][0].tools == []


def test_an_entry_listed_twice_loses_nothing_unless_the_policy_refuses_it():
    clerk = Agent(name="Clerk")
    triage, strict = desk(clerk, clerk), {"tool_name_collision_policy": "error"}
    assert summary(triage) == [("name-collision", "Triage", "warning")]
    assert offered(run(triage, "Hello.")[1][0]) == ["transfer_to_clerk"]
    assert summary(triage, **strict) == [("name-collision", "Triage", "error")]
    with pytest.raises(UserError):
        run(triage, "Hello.", **strict)


def test_one_name_twice_in_a_namespace_fails_the_run():
    tools = tool_namespace(name="shop", description="Shop.", tools=[tool("find"), tool("find")])
    clerk = Agent(name="Clerk", tools=tools)
    assert summary(clerk) == [("name-collision", "Clerk", "error")]
    with pytest.raises(UserError, match="Ambiguous"):
        run(clerk, "Hello.")


def test_a_rival_that_is_sometimes_enabled_is_a_warning():
    clerk = Agent(name="Clerk", tools=[tool("pay"), tool("pay", is_enabled=lambda *_: True)])
    assert summary(clerk) == [("name-collision", "Clerk", "warning")]
    assert offered(run(clerk, "Hello.")[1][0]) == ["pay"]


def test_overridden_disabled_alternating_and_namespaced_names_are_fine():
    tools = [
        tool("pay"),
        tool("pay", is_enabled=False),
        tool("ship", is_enabled=lambda *_: True),
        tool("ship", is_enabled=lambda *_: False),
        *tool_namespace(name="shop", description="Shop.", tools=[tool("pay")]),
    ]
    renamed = handoff(Agent(name="售后助手"), tool_name_override="to_after_sales")
    triage = desk(Agent(name="Orders"), renamed, tools=tools)
    assert summary(triage) == []
    assert len(offered(run(triage, "Hello.", tool_name_collision_policy="error")[1][0])) == 5


# Guardrails


@pytest.mark.parametrize("wrap", [lambda agent: agent, handoff])
def test_a_targets_input_guardrail_runs_only_if_the_run_opts_in(wrap):
    triage = desk(wrap(Agent(name="Clerk", input_guardrails=[on_input()])))
    assert summary(triage) == [("input-guardrail-never-runs", "Clerk", "error")]
    assert run(triage, call("transfer_to_clerk"), "Let in.")[0].final_output == "Let in."
    assert summary(triage, run_handoff_input_guardrails=True) == []
    with pytest.raises(InputGuardrailTripwireTriggered):
        run(triage, call("transfer_to_clerk"), run_handoff_input_guardrails=True)


def test_guardrails_on_an_agent_used_as_a_tool_are_fine():
    seen = []
    clerk = Agent(
        name="Clerk",
        input_guardrails=[InputGuardrail(lambda *_: verdict(seen.append("in")))],
        output_guardrails=[OutputGuardrail(lambda *_: verdict(seen.append("out")))],
    )
    triage = desk(tools=[clerk.as_tool("ask", "")], output_guardrails=[on_output(False)])
    assert summary(triage) == []
    run(triage, call("ask", input="Hi"), "Shipped.", "It has shipped.")
    assert seen == ["in", "out"]


def test_a_guardrail_that_the_input_has_already_passed_is_fine():
    clerk = Agent(name="Clerk", input_guardrails=[InputGuardrail(plain)])
    assert summary(desk(clerk, input_guardrails=[InputGuardrail(plain)])) == []
    assert summary(desk(clerk), input_guardrails=[InputGuardrail(plain)]) == []


def test_a_guardrail_that_ran_in_some_other_run_does_not_count():
    screen = on_input()
    helper = Agent(name="Products", input_guardrails=[screen])
    triage = desk(Agent(name="Clerk", input_guardrails=[screen]), tools=[helper.as_tool("a", "")])
    assert summary(triage) == [("input-guardrail-never-runs", "Clerk", "error")]


def test_an_agent_tool_with_its_own_config_is_judged_by_that_config():
    inner = desk(Agent(name="Clerk", input_guardrails=[on_input()]))
    opted_in = {"run_handoff_input_guardrails": True}

    def outer(**options):
        return Agent(name="Manager", tools=[inner.as_tool("ask", "", **options)])

    assert summary(outer(), **opted_in) == []
    assert summary(outer(run_config=RunConfig(**opted_in))) == []
    assert summary(outer(run_config=RunConfig()), **opted_in) == [
        ("input-guardrail-never-runs", "Clerk", "error")
    ]


def test_a_handoff_skips_an_output_guardrail_unless_the_run_or_the_target_has_it():
    review = on_output()
    triage = desk(Agent(name="Clerk"), output_guardrails=[review])
    assert summary(triage) == [("output-guardrail-skipped", "Triage", "warning")]
    assert run(triage, call("transfer_to_clerk"), "Unread.")[0].final_output == "Unread."
    assert summary(triage, output_guardrails=[review]) == []
    with pytest.raises(OutputGuardrailTripwireTriggered):
        run(triage, call("transfer_to_clerk"), "Read.", output_guardrails=[review])
    triage.handoffs[0].output_guardrails.append(review)
    assert summary(triage) == []


@pytest.mark.parametrize("reset", [True, False])
def test_an_agent_that_only_routes_needs_no_output_guardrail(reset):
    review = on_output()
    clerk = Agent(name="Clerk", output_guardrails=[review])
    router = Agent(name="Router", handoffs=[clerk], **forced() | {"reset_tool_choice": reset})
    triage = desk(router, output_guardrails=[review])
    assert summary(triage) == []
    clerk.output_guardrails.clear()
    assert audit(triage).findings[0].reason.endswith("hands over to Clerk.")


def test_a_router_that_is_come_back_to_can_answer_without_the_guardrail():
    review, required = on_output(), {"tool_choice": "required"}
    clerk = Agent(name="Clerk", output_guardrails=[review], model_settings=required)
    triage = desk(clerk, model_settings=required)
    clerk.handoffs.append(triage)
    assert summary(triage) == [("output-guardrail-skipped", "Clerk", "warning")]
    assert run(triage, *obedient())[0].last_agent is triage


def test_a_finding_names_only_the_first_few_unguarded_agents():
    triage = desk(*(Agent(name=name) for name in "ABCDEFGH"), output_guardrails=[on_output()])
    assert audit(triage).findings[0].reason.endswith("to A, B, C, D, E and others.")


def test_a_disabled_handoff_skips_nothing():
    clerk = Agent(name="Clerk", input_guardrails=[on_input()])
    assert summary(desk(handoff(clerk, is_enabled=False), output_guardrails=[on_output()])) == []


@pytest.mark.parametrize("run_wide", [False, True])
def test_a_parallel_guardrail_trips_after_the_tool_has_run(run_wide):
    ran = []

    async def slow(*_):
        while not ran:
            await asyncio.sleep(0)
        return verdict(True)

    guarded = {"input_guardrails": [InputGuardrail(slow)]}
    own, config = ({}, guarded) if run_wide else (guarded, {})
    clerk = Agent(name="Clerk", tools=[tool("refund", ran)], **own)
    assert summary(clerk, **config) == [("guardrail-races-tools", "Clerk", "warning")]
    with pytest.raises(InputGuardrailTripwireTriggered):
        run(clerk, call("refund"), "Done.", **config)
    assert ran == ["refund"]


def test_a_parallel_guardrail_races_a_servers_tools_too():
    racing = [on_input(parallel=True)]
    clerk = Agent(name="Clerk", mcp_servers=[unconnected_server()], input_guardrails=racing)
    assert summary(clerk) == [("guardrail-races-tools", "Clerk", "warning")]


@pytest.mark.parametrize("case", ["blocking", "after a handoff", "needs approval"])
def test_a_tool_that_cannot_overtake_the_guardrail_is_fine(case):
    ran = []

    async def slow(*_):
        for _ in range(300):
            await asyncio.sleep(0)
        return verdict(True)

    agent = Agent(name="Clerk", tools=[tool("refund", ran, needs_approval="approval" in case)])
    steps = [call("refund"), "Done."]
    if case == "after a handoff":
        agent, steps = desk(agent), [call("transfer_to_clerk"), *steps]
    agent.input_guardrails.append(InputGuardrail(slow, run_in_parallel=case != "blocking"))
    assert summary(agent) == []
    with pytest.raises(InputGuardrailTripwireTriggered):
        run(agent, *steps)
    assert ran == []


# Tool choice


@pytest.mark.parametrize(
    "fields",
    [
        forced(),
        forced("refund"),
        forced("refund") | {"tool_use_behavior": {"stop_at_tool_names": ["finish"]}},
        forced("refund") | {"handoffs": [Agent(name="Manager")]},
    ],
)
def test_a_forced_choice_that_is_never_reset_runs_out_of_turns(fields):
    clerk = Agent(name="Clerk", tools=[tool("refund"), tool("finish")], **fields)
    assert summary(clerk) == [("forced-tool-loop", "Clerk", "error")]
    with pytest.raises(MaxTurnsExceeded):
        run(clerk, *obedient())


@pytest.mark.parametrize(
    "way_out",
    [
        {"reset_tool_choice": True},
        {"tool_use_behavior": "stop_on_first_tool"},
        {"tool_use_behavior": {"stop_at_tool_names": ["refund"]}},
        {"tool_use_behavior": lambda *_: ToolsToFinalOutputResult(True, "Done.")},
        {"handoffs": [Agent(name="Manager")]},
    ],
)
def test_a_forced_choice_with_a_way_out_is_fine(way_out):
    clerk = Agent(name="Clerk", tools=[tool("refund")], **forced() | way_out)
    assert summary(clerk) == []
    assert run(clerk, *obedient())[0].final_output


def test_a_forced_hosted_tool_is_fine():
    assert summary(Agent(name="Products", tools=[WebSearchTool()], **forced())) == []


def test_the_runs_tool_choice_can_make_a_loop_or_end_one():
    clerk = Agent(name="Clerk", tools=[tool("refund")], reset_tool_choice=False)
    required = {"model_settings": ModelSettings(tool_choice="required")}
    assert summary(clerk) == []
    assert summary(clerk, **required) == [("forced-tool-loop", "Clerk", "error")]
    with pytest.raises(MaxTurnsExceeded):
        run(clerk, *obedient(), **required)
    assert summary(clerk.clone(**forced()), model_settings={"tool_choice": "auto"}) == []


def test_a_cycle_with_no_way_out_runs_out_of_turns():
    clerk = Agent(name="Clerk", **forced())
    triage = desk(clerk, **forced())
    clerk.handoffs.append(handoff(triage))
    assert summary(triage) == [("handoff-cycle", "Triage", "error")]
    with pytest.raises(MaxTurnsExceeded):
        run(triage, *obedient())
    clerk.handoffs.append(Agent(name="Manager"))
    assert summary(triage) == []
    assert run(triage, *obedient())[0].last_agent.name == "Manager"


@pytest.mark.parametrize("choice", [None, "required"])
def test_an_ordinary_hand_back_cycle_is_fine(choice):
    clerk = Agent(name="Clerk", model_settings={"tool_choice": choice})
    triage = desk(clerk, model_settings={"tool_choice": choice}, input_guardrails=[on_input(False)])
    clerk.handoffs.append(triage)
    assert summary(triage) == []
    assert run(triage, *obedient())[0].final_output == "Done."


def test_no_handoff_is_taken_under_tool_choice_none():
    none, auto = ({"model_settings": {"tool_choice": choice}} for choice in ("none", "auto"))
    triage = desk(Agent(name="Clerk"), **none)
    assert summary(triage) == [("handoffs-forbidden", "Triage", "error")]
    assert run(triage, *obedient(eager=True))[0].last_agent is triage
    assert summary(triage, **auto) == []
    assert run(triage, *obedient(eager=True), **auto)[0].last_agent.name == "Clerk"
    assert summary(desk(Agent(name="C")), **none) == [("handoffs-forbidden", "Triage", "warning")]


# What the fields hold


@pytest.mark.parametrize(
    "instructions",
    [
        lambda: "Hi",
        lambda ctx: "Hi",
        lambda ctx, agent, tone="calm": "Hi",
        lambda *args: "Hi",
        lambda ctx, *, agent: "Hi",
        functools.partial(lambda ctx, agent, tone: "Hi", tone="calm"),
    ],
)
def test_instructions_of_the_wrong_arity_fail_the_run(instructions):
    triage = desk(Agent(name="Clerk", instructions=instructions))
    assert summary(triage) == [("instructions-arity", "Clerk", "error")]
    with pytest.raises(TypeError):
        run(triage, call("transfer_to_clerk"), "Hello.")


class Greeter:
    async def __call__(self, ctx, agent):
        return "Hi"


@pytest.mark.parametrize(
    "instructions",
    [lambda *a, **k: "Hi", Greeter(), functools.partial(lambda tone, ctx, agent: "Hi", "calm")],
)
def test_unusual_instructions_that_work_are_fine(instructions):
    clerk = Agent(name="Clerk", instructions=instructions)
    assert summary(clerk) == []
    assert run(clerk, "Hello.")[1][0].system_instructions == "Hi"


@pytest.mark.parametrize(
    "entry, rule, fix",
    [
        (plain, "undecorated", "@function_tool"),
        (Agent(name="Products"), "stray-value", "as_tool"),
        (handoff(Agent(name="Products")), "stray-value", "Move it to handoffs"),
        ([tool("refund")], "stray-value", "Unpack"),
        (WebSearchTool, "stray-value", "instance"),
        (None, "stray-value", "Remove"),
    ],
)
def test_a_real_request_cannot_be_built_with_a_stray_tool(entry, rule, fix):
    clerk = Agent(name="Clerk", tools=[entry])
    assert summary(clerk) == [(rule, "Clerk", "error")]
    assert fix in audit(clerk).findings[0].fix
    with pytest.raises((UserError, AttributeError)):
        Converter.convert_tools(run(clerk, "Hello.")[1][0].tools, [])


@pytest.mark.parametrize(
    "field, entry, rule",
    [
        ("input_guardrails", plain, "undecorated"),
        ("output_guardrails", plain, "undecorated"),
        ("input_guardrails", on_output(False), "stray-value"),
        ("output_guardrails", on_input(False), "stray-value"),
        ("mcp_servers", "stock", "stray-value"),
    ],
)
def test_a_stray_guardrail_or_server_fails_the_run(field, entry, rule):
    clerk = Agent(name="Clerk", **{field: [entry]})
    assert summary(clerk) == [(rule, "Clerk", "error")]
    with pytest.raises((AttributeError, TypeError)):
        run(clerk, "Hello.")


def test_an_undecorated_guardrail_on_the_run_or_on_a_tool_fails_the_run():
    clerk = Agent(name="Clerk")
    assert summary(clerk, input_guardrails=[plain]) == [("undecorated", "Clerk", "error")]
    with pytest.raises(AttributeError):
        run(clerk, "Hello.", input_guardrails=[plain])
    clerk.tools.append(tool("refund", tool_input_guardrails=[plain]))
    assert summary(clerk) == [("undecorated", "Clerk", "error")]
    with pytest.raises(UserError):
        run(clerk, call("refund"), "Done.")


@pytest.mark.parametrize("entry", ["Clerk", plain])
def test_a_stray_handoff_is_never_offered(entry):
    assert summary(desk(entry)) == [("stray-value", "Triage", "error")]
    assert offered(run(desk(entry), "Hello.")[1][0]) == []


def test_a_tool_among_the_handoffs_fails_the_run():
    assert summary(desk(tool("refund"))) == [("stray-value", "Triage", "error")]
    with pytest.raises(AttributeError):
        run(desk(tool("refund")), "Hello.")


def test_a_list_field_that_was_assigned_something_else_fails_the_run():
    triage = desk()
    triage.handoffs = Agent(name="Clerk")
    assert summary(triage) == [("stray-value", "Triage", "error")]
    with pytest.raises(TypeError):
        run(triage, "Hello.")


# Output types and stop rules


class Basket(BaseModel):
    counts: dict[str, int]


def test_an_output_type_that_the_sdk_refuses_fails_the_run():
    triage = desk(Agent(name="Clerk", output_type=Basket))
    (finding,) = audit(triage).findings
    assert (finding.rule, finding.agent, finding.level) == ("output-type", "Clerk", "error")
    assert "counts" in finding.reason and finding.fix == explain_schema(Basket).problems[0].fix
    with pytest.raises(UserError):
        run(triage, call("transfer_to_clerk"), "{}")


@pytest.mark.parametrize("wrap", [lambda kind: kind, AgentOutputSchema])
def test_an_output_type_that_only_the_api_rules_out_is_sent_and_is_a_warning(wrap):
    class Tags(BaseModel):
        tags: set[str]

    clerk = Agent(name="Clerk", output_type=wrap(Tags))
    assert summary(clerk) == [("output-type", "Clerk", "warning")]
    sent = run(clerk, '{"tags": []}')[1][0].output_schema.json_schema()
    assert sent["properties"]["tags"]["uniqueItems"]


@pytest.mark.parametrize("kind", [Ticket, str, AgentOutputSchema(Basket, strict_json_schema=False)])
def test_sound_and_non_strict_output_types_are_fine(kind):
    clerk = Agent(name="Clerk", output_type=kind)
    assert summary(clerk) == []
    assert run(clerk, '{"summary": "Hi", "counts": {}}')[0].final_output


@pytest.mark.parametrize("name", ["refnud", "transfer_to_manager"])
def test_a_stop_rule_that_names_no_tool_never_stops(name):
    clerk = desk(
        Agent(name="Manager"),
        tools=[tool("refund")],
        tool_use_behavior={"stop_at_tool_names": [name]},
    )
    assert summary(clerk) == [("stop-rule-unknown-tool", "Triage", "error")]
    result, _ = run(clerk, call("refund"), call("transfer_to_manager"), "Went on.")
    assert result.final_output == "Went on."


def test_a_stop_rule_may_name_a_namespaced_tool_or_one_that_a_server_could_have():
    tools = tool_namespace(name="shop", description="Shop.", tools=[tool("pay")])
    rule = {"stop_at_tool_names": ["shop.pay"]}
    assert summary(desk(tools=tools, tool_use_behavior=rule)) == []
    assert summary(desk(mcp_servers=[unconnected_server()], tool_use_behavior=rule)) == []


@pytest.mark.parametrize("rule", ["stop_on_first_tool", {"stop_at_tool_names": ["refund"]}])
def test_a_stop_rule_bypasses_the_output_type(rule):
    clerk = Agent(name="Clerk", tools=[tool("refund")], tool_use_behavior=rule, output_type=Ticket)
    assert summary(clerk) == [("stop-rule-skips-output-type", "Clerk", "warning")]
    assert run(clerk, call("refund"))[0].final_output == "refund done"
    assert summary(clerk.clone(output_type=None)) == []


def test_a_stop_function_or_a_stop_rule_with_no_tool_is_fine_beside_an_output_type():
    def validated(ctx, results):
        return ToolsToFinalOutputResult(True, Ticket(summary=results[0].output))

    clerk = desk(tools=[tool("refund")], tool_use_behavior=validated, output_type=Ticket)
    assert summary(clerk) == []
    assert run(clerk, call("refund"))[0].final_output == Ticket(summary="refund done")
    assert summary(desk(tool_use_behavior="stop_on_first_tool", output_type=Ticket)) == []
