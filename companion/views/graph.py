"""A picture of every agent that a run can reach, with its tools, guardrails and findings."""

from collections import defaultdict
from typing import Any

from agents import Agent, InputGuardrail, OutputGuardrail, RunConfig

from companion.auditing.findings import Finding, listed
from companion.auditing.report import apply_rules
from companion.auditing.walk import Node, Offer, entries, one_for_each_agent, walk
from companion.render import Diagram, flowchart_text
from companion.render.errors import CompanionError
from companion.render.values import describe

# Past these, Mermaid by default refuses to draw.
_MOST_ARROWS = 500
_MOST_CHARACTERS = 50_000
_BORDERS = {"error": "stroke:#d33,stroke-width:3px", "warning": "stroke:#d90,stroke-width:3px"}


def show_graph(agent: Agent[Any], run_config: RunConfig | dict[str, Any] | None = None) -> Diagram:
    """Solid arrows are handoffs and dotted ones are agents used as tools. See also `audit`."""
    nodes = walk(agent, run_config)
    findings: dict[int, list[Finding]] = defaultdict(list)
    for owner, finding in apply_rules(nodes):
        findings[id(owner)].append(finding)
    drawn = one_for_each_agent(nodes)
    ids = {id(node.agent): f"a{number}" for number, node in enumerate(drawn)}
    boxes, arrows, words = list[str](), list[str](), list[str]()
    for node in drawn:
        here, own = ids[id(node.agent)], findings[id(node.agent)]
        facts = _facts(node, own, first=node is drawn[0])
        label = "<br>".join(
            [f"<b>{flowchart_text(node.agent.name)}</b>", *map(flowchart_text, facts)]
        )
        boxes.append(f'{here}["{label}"]')
        boxes += [f"style {here} {_BORDERS[own[0].level]}"] if own else []
        words += [node.agent.name, *(f"  {fact}" for fact in facts)]
        for offer in node.offers:
            if offer.target:
                name, there = offer.target.agent.name, ids[id(offer.target.agent)]
            elif offer.is_handoff:
                name, there = "chosen at run time", f"u{len(arrows)}"
                boxes.append(f'{there}(["{name}"])')
            else:
                continue
            arrow, verb = ("-->", "hands over to") if offer.is_handoff else ("-.->", "calls")
            arrows.append(f'{here} {arrow}|"{flowchart_text(_named(offer))}"| {there}')
            words.append(f"  {verb} {name}: {_named(offer)}")
    mermaid = "\n    ".join(["flowchart LR", *boxes, *arrows])
    if len(arrows) > _MOST_ARROWS or len(mermaid) > _MOST_CHARACTERS:
        raise CompanionError(
            f"This graph is too big to draw: {len(arrows):,} arrows and {len(mermaid):,} "
            f"characters, where the limits are {_MOST_ARROWS} and {_MOST_CHARACTERS:,}. "
            "Start from an agent further in, or use audit, which has no limit."
        )
    return Diagram(mermaid, "\n".join(words))


def _facts(node: Node, findings: list[Finding], *, first: bool) -> list[str]:
    groups = {
        "tools": [_named(o) for o in node.offers if not o.is_handoff and not o.target],
        "MCP servers": [str(getattr(s, "name", s)) for s in entries(node.agent, "mcp_servers")],
    }
    for prefix, owner in [("", node.agent), *([("run's ", node.config)] if first else [])]:
        for side, kind in (("input", InputGuardrail), ("output", OutputGuardrail)):
            guardrails = entries(owner, f"{side}_guardrails", kind)
            groups[f"{prefix}{side} guardrails"] = list(map(describe, guardrails))
    return [
        *(f"{title}: {listed(names)}" for title, names in groups.items() if names),
        *dict.fromkeys(f"{finding.level}: {finding.rule}" for finding in findings),
    ]


def _named(offer: Offer) -> str:
    return offer.name + ("" if offer.always else " (off)" if offer.never else " (if enabled)")
