"""On random graphs, the audit agrees with what the Runner does."""

import random
from contextlib import suppress

import pytest
from agents import Agent, MaxTurnsExceeded, handoff
from audit_support import call, forced, obedient, offered, on_input, on_output, run, summary, tool

from companion import audit, show_graph
from companion.auditing import flow
from companion.auditing.walk import walk

seeds = pytest.mark.parametrize("seed", range(25))


def linked(rng, agents):
    """Link the agents at random. Returns, for each that the first can reach, a route to it."""
    targets = {a.name: rng.sample(agents, rng.randint(0, 2)) for a in agents}
    for agent in agents:
        agent.handoffs += [rng.choice([each, handoff(each)]) for each in targets[agent.name]]
    routes, waiting = {agents[0].name: []}, [agents[0].name]
    for name in waiting:
        for target in targets[name]:
            if target.name not in routes:
                routes[target.name] = [*routes[name], f"transfer_to_{target.name}"]
                waiting.append(target.name)
    return routes


def flagged(agent, *rules, **config):
    return {name for rule, name, _ in summary(agent, **config) if rule in rules}


@seeds
def test_a_collision_is_reported_exactly_when_the_model_is_offered_less(seed):
    rng = random.Random(seed)
    names = ["订单", "售后", "a b", "A-B", "ab", "c"]
    handoffs = [
        handoff(Agent(name=rng.choice(names)), is_enabled=rng.random() < 0.8) for _ in range(3)
    ]
    tools = [tool(rng.choice(["pay", "ship", "find", "transfer_to_c"])) for _ in range(2)]
    triage = Agent(name="Triage", tools=tools, handoffs=handoffs)
    enabled = len(tools) + sum(each.is_enabled for each in handoffs)
    lost = len(offered(run(triage, "Hello.")[1][0])) < enabled
    assert bool(flagged(triage, "name-collision")) == lost


@seeds
def test_guardrail_findings_match_the_guardrails_that_ran(seed):
    rng = random.Random(seed)
    screen, review = on_input(False), on_output(False)
    agents = [
        Agent(
            name=f"a{number}",
            input_guardrails=[screen] * rng.randint(0, 1),
            output_guardrails=[review] * (number == 0 or rng.random() < 0.7),
        )
        for number in range(5)
    ]
    config = {"run_handoff_input_guardrails": rng.random() < 0.3}
    unscreened, unreviewed = set(), False
    for name, route in linked(rng, agents).items():
        result, _ = run(agents[0], *map(call, route), "Done.", **config)
        if result.last_agent.input_guardrails and not result.input_guardrail_results:
            unscreened.add(name)
        unreviewed |= not result.output_guardrail_results
    assert flagged(agents[0], "input-guardrail-never-runs", **config) == unscreened
    assert bool(flagged(agents[0], "output-guardrail-skipped", **config)) == unreviewed


@seeds
def test_a_graph_is_called_endless_exactly_when_some_agent_cannot_finish(seed):
    rng = random.Random(seed)
    ways = [{}, {}, {}, {"reset_tool_choice": True}, {"tool_use_behavior": "stop_on_first_tool"}]
    agents = [
        Agent(name=f"a{number}", tools=[tool("work")], **forced() | rng.choice(ways))
        for number in range(3)
    ]
    reached = linked(rng, agents)

    def finishes(agent, turns):
        with suppress(MaxTurnsExceeded):
            return run(agent, *obedient(rng.choice, turns=turns), max_turns=turns)

    trapped = flagged(agents[0], "forced-tool-loop", "handoff-cycle")
    for agent in agents:
        if agent.name in trapped:
            assert not finishes(agent, 8)
        elif agent.name in reached and not trapped:
            assert finishes(agent, 100)


@seeds
def test_cycles_are_the_groups_that_can_reach_each_other(seed):
    agents = [Agent(name=f"a{number}") for number in range(12)]
    linked(random.Random(seed), agents)
    edges = flow.handoff_edges(walk(Agent(name="Triage", handoffs=agents), None))
    ahead = {node: set(flow.reachable(edges[node], edges.get)) for node in edges}
    groups = {frozenset(n for n in ahead[node] if node in ahead[n]) for node in edges}
    assert set(map(frozenset, flow.cycles(edges))) == groups - {frozenset()}


@seeds
def test_nonsense_in_any_field_gets_a_report_and_changes_nothing(seed):
    rng = random.Random(seed)
    agents = [Agent(name=f"a{number}") for number in range(4)]
    linked(rng, agents)
    junk = [None, 7, "x", print, int, [], {}, {"stop_at_tool_names": 7}, agents[1], tool("t")]
    lists = ["tools", "handoffs", "mcp_servers", "input_guardrails", "output_guardrails"]
    others = ["instructions", "tool_use_behavior", "model_settings", "output_type", "mcp_config"]
    for agent in agents:
        getattr(agent, rng.choice(lists)).append(rng.choice(junk))
        setattr(agent, rng.choice(lists + others), rng.choice(junk))

    def snapshot():
        values = [value for agent in agents for value in vars(agent).values()]
        return [list(map(id, v)) if isinstance(v, list) else id(v) for v in values]

    before, report = snapshot(), audit(agents[0])
    assert all(finding.reason and finding.fix for finding in report.findings)
    assert show_graph(agents[0]).text.startswith("a0")
    assert (snapshot(), audit(agents[0])) == (before, report)
