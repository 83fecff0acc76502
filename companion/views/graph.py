"""A picture of every agent that a run can reach, with its tools, guardrails and findings."""

from collections import defaultdict

from agents import InputGuardrail, OutputGuardrail

from companion.auditing.findings import LEVELS, Finding, listed
from companion.auditing.report import apply_rules
from companion.auditing.walk import Config, Node, Offer, Start, entries, one_for_each_agent, walk
from companion.render import Diagram
from companion.render.column import column
from companion.render.errors import CompanionError
from companion.render.flowchart import Arrow, Box, fits, flowchart
from companion.render.messages import phrase, tr
from companion.render.values import describe

_MOST_ARROWS = 500
_BORDERS = {"error": "#d33", "warning": "#d90"}


def show_graph(agent: Start, run_config: Config = None) -> Diagram:
    """Every agent that a run can reach, with its tools, guardrails and `audit`'s findings.

    Solid arrows are handoffs, and dotted ones are agents used as tools.
    """
    nodes = walk(agent, run_config)
    findings: dict[int, list[Finding]] = defaultdict(list)
    for owner, finding in apply_rules(nodes):
        findings[id(owner)].append(finding)
    drawn = one_for_each_agent(nodes)
    places = {id(node.agent): number for number, node in enumerate(drawn)}
    boxes, unknown, arrows, words = list[Box](), list[Box](), list[Arrow](), list[str]()
    for here, node in enumerate(drawn):
        own = findings[id(node.agent)]
        facts = _facts(node, own, first=not here)
        boxes.append(Box(node.agent.name, facts, _BORDERS[own[0].level] if own else None))
        words += [node.agent.name, *(f"  {fact}" for fact in facts)]
        for offer in node.offers:
            if offer.target:
                name, there = offer.target.agent.name, places[id(offer.target.agent)]
            elif offer.is_handoff:
                name, there = tr("chosen at run time"), len(drawn) + len(unknown)
                unknown.append(Box(name, []))
            else:
                continue
            arrows.append(Arrow(here, there, _named(offer), dotted=not offer.is_handoff))
            if offer.is_handoff:
                route = phrase("hands over to {agent}: {tool}")
            else:
                route = phrase("calls {agent}: {tool}")
            words.append("  " + route(agent=name, tool=_named(offer)))
    if len(arrows) > _MOST_ARROWS:
        raise CompanionError(
            tr(
                "This graph is too big to draw: it has {count:,} arrows, and the limit is {most}. "
                "Start from an agent further in, or use audit, which has no limit.",
                count=len(arrows),
                most=_MOST_ARROWS,
            )
        )
    boxes += unknown
    svg = None if fits(boxes, arrows) else str(column(boxes, arrows))
    return Diagram(flowchart(boxes, arrows), "\n".join(words), svg=svg)


def _facts(node: Node, findings: list[Finding], *, first: bool) -> list[str]:
    agent, config = node.agent, node.config if first else None
    tools = [_named(offer) for offer in node.offers if not offer.is_handoff and not offer.target]
    servers = [str(getattr(each, "name", each)) for each in entries(agent, "mcp_servers")]
    abilities = entries(agent, "capabilities") if node.is_sandboxed else []
    groups = [
        (phrase("tools: {names}"), tools),
        (phrase("sandbox: {names}"), [str(getattr(each, "type", each)) for each in abilities]),
        (phrase("MCP servers: {names}"), servers),
        (phrase("input guardrails: {names}"), _guardrails(agent, "input", InputGuardrail)),
        (phrase("output guardrails: {names}"), _guardrails(agent, "output", OutputGuardrail)),
        (phrase("run's input guardrails: {names}"), _guardrails(config, "input", InputGuardrail)),
        (
            phrase("run's output guardrails: {names}"),
            _guardrails(config, "output", OutputGuardrail),
        ),
    ]
    return [
        *(line(names=listed(names)) for line, names in groups if names),
        *dict.fromkeys(f"{LEVELS[finding.level]()}: {finding.rule}" for finding in findings),
    ]


def _guardrails(owner: object, side: str, kind: type) -> list[str]:
    return list(map(describe, entries(owner, f"{side}_guardrails", kind))) if owner else []


def _named(offer: Offer) -> str:
    if offer.always:
        return offer.name
    if offer.never:
        return tr("{name} (off)", name=offer.name)
    return tr("{name} (if enabled)", name=offer.name)
