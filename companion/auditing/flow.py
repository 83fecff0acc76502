"""Where a run can go and where it can end, given a model that obeys `tool_choice`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice

from agents import ApplyPatchTool, ComputerTool, CustomTool, FunctionTool, LocalShellTool

from companion.auditing.walk import Node, Offer
from companion.render.messages import tr

_NAMED = 5
Edges = Mapping[Node, list[Node]]
_RUN_BETWEEN_TURNS = (FunctionTool, ComputerTool, CustomTool, LocalShellTool, ApplyPatchTool)


def is_forced(node: Node) -> bool:
    return node.tool_choice not in (None, "auto", "none")


def stays_forced(node: Node) -> bool:
    return is_forced(node) and node.agent.reset_tool_choice is not True


def first_calls(node: Node) -> list[Offer]:
    """What the model may call on the agent's first turn."""
    if node.tool_choice == "none":
        return []
    offers = node.tools + node.handoffs
    return [offer for offer in offers if offer.name == node.tool_choice] or offers


def calls(node: Node) -> list[Offer]:
    """What it may call on any turn."""
    return first_calls(node) if stays_forced(node) else node.tools + node.handoffs


def stop_names(node: Node) -> list[str]:
    rule = node.agent.tool_use_behavior
    names = rule.get("stop_at_tool_names") if isinstance(rule, dict) else None
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [str(names)] if names else []
    return sorted(map(str, names))


def stops_on_a_tool(node: Node) -> bool:
    """Whether some tool's result can end the run. A function of the user's is trusted to."""
    rule = node.agent.tool_use_behavior
    tools = [offer.entry for offer in calls(node) if isinstance(offer.entry, FunctionTool)]
    if not isinstance(rule, dict):
        return rule != "run_llm_again" and bool(tools or node.has_unseen_tools)
    names = set(stop_names(node))
    named = any(names & {tool.name, tool.qualified_name} for tool in tools)
    return named or bool(names and node.has_unseen_tools)


def can_answer(node: Node) -> bool:
    # A hosted tool runs inside the model call, which can then go on to answer.
    return (
        not stays_forced(node)
        or stops_on_a_tool(node)
        or any(
            not o.is_handoff and not isinstance(o.entry, _RUN_BETWEEN_TURNS) for o in calls(node)
        )
    )


def handoff_edges(nodes: list[Node]) -> Edges:
    return {node: [o.target for o in calls(node) if o.is_handoff and o.target] for node in nodes}


def answerers_lacking(
    nodes: list[Node], holds: Mapping[Node, set[object]]
) -> Callable[[Node, object], list[str]]:
    """A function that names the agents that can answer after one hands over, and lack a thing."""
    edges = handoff_edges(nodes)
    revisited = {node for cycle in cycles(edges) for node in cycle}
    routers = {node for node in nodes if _only_routes(node, node in revisited)}

    # Cached and cut short, or each of a router's specialists would search all of the others.
    @cache
    def search(start: Node, thing: object) -> list[Node]:
        def onward(node: Node) -> list[Node]:
            return edges[node] if node in routers and thing not in holds[node] else []

        answering = (node for node in reachable([start], onward) if node not in routers)
        return list(islice((node for node in answering if thing not in holds[node]), _NAMED + 1))

    def lacking(node: Node, thing: object) -> list[str]:
        ends = dict.fromkeys(end for target in edges[node] for end in search(target, thing))
        names = [end.agent.name for end in ends]
        return names[:_NAMED] + [tr("others")] * (len(names) > _NAMED)

    return lacking


def _only_routes(node: Node, revisited: bool) -> bool:
    """Whether the agent must hand over. Coming back to it resets a choice that is not fixed."""
    must_hand_over = is_forced(node) and all(offer.is_handoff for offer in first_calls(node))
    once = must_hand_over and not revisited and not node.has_unseen_tools and bool(node.handoffs)
    return once or not can_answer(node)


def reversed_edges(edges: Edges) -> Edges:
    sources: dict[Node, list[Node]] = {node: [] for node in edges}
    for node, targets in edges.items():
        for target in targets:
            sources[target].append(node)
    return sources


def reachable(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """Nearest first, and no further than the caller reads."""
    seen: set[Node] = set()
    batches = [starts]
    for batch in batches:
        for node in batch:
            if node not in seen:
                seen.add(node)
                yield node
                batches.append(step(node))


def cycles(edges: Edges) -> list[list[Node]]:
    """The groups of agents that can all reach each other (Kosaraju's algorithm)."""
    sources, placed, groups = reversed_edges(edges), set[Node](), []
    for node in reversed(_in_finishing_order(edges)):
        if node not in placed:
            group = list(reachable([node], lambda n: (s for s in sources[n] if s not in placed)))
            placed.update(group)
            if len(group) > 1 or node in edges[node]:
                groups.append(group)
    return groups


def _in_finishing_order(edges: Edges) -> list[Node]:
    finished, seen = [], set[Node]()
    path: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(edges))]
    while path:
        node, remaining = path[-1]
        if deeper := next((other for other in remaining if other not in seen), None):
            seen.add(deeper)
            path.append((deeper, iter(edges[deeper])))
        else:
            path.pop()
            finished += [node] if node else []
    return finished
