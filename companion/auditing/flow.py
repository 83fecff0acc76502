"""Where a run can go and where it can end, given a model that obeys `tool_choice`."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from agents import ApplyPatchTool, ComputerTool, CustomTool, FunctionTool, LocalShellTool

from companion.auditing.walk import Node, Offer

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
