"""Collect every agent that a run could reach. Nothing here recurses or calls the user's code."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, get_args, get_origin

from agents import Agent, FunctionTool, Handoff, RunConfig, Tool

from companion.reading import sdk_private
from companion.render.errors import CompanionError

TOOL_TYPES = tuple(get_origin(kind) or kind for kind in get_args(Tool))


@dataclass(frozen=True)
class Offer:
    """A tool or a handoff: something that the model calls by name."""

    name: str
    entry: Any
    is_handoff: bool
    target: "Node | None" = None

    @property
    def always(self) -> bool:
        return self._switch is True

    @property
    def never(self) -> bool:
        return self._switch is False

    @property
    def _switch(self) -> object:
        return self.entry.is_enabled if isinstance(self.entry, FunctionTool | Handoff) else True


@dataclass(eq=False, repr=False)
class Node:
    """An agent under one config. An agent tool may bring its own, so an agent can have several."""

    agent: Agent[Any]
    config: RunConfig
    starts_a_run: bool = False
    offers: list[Offer] = field(default_factory=list)

    @property
    def tools(self) -> list[Offer]:
        return [offer for offer in self.offers if not offer.is_handoff and not offer.never]

    @property
    def handoffs(self) -> list[Offer]:
        return [offer for offer in self.offers if offer.is_handoff and not offer.never]

    @property
    def has_unseen_tools(self) -> bool:
        """Servers, a sandbox's capabilities and subclasses add tools only once a run has begun."""
        return bool(
            self.agent.mcp_servers
            or getattr(self.agent, "capabilities", None)
            or type(self.agent).get_all_tools is not Agent.get_all_tools
        )

    @property
    def run_tool_choice(self) -> object:
        return self.config.model_settings.tool_choice if self.config.model_settings else None

    @property
    def tool_choice(self) -> object:
        # Nothing stops a dict from being assigned to the field after construction.
        return self.run_tool_choice or getattr(self.agent.model_settings, "tool_choice", None)


def walk(agent: object, run_config: object) -> list[Node]:
    """The starting agent first, then the others in order of distance from it."""
    if not isinstance(agent, Agent):
        raise CompanionError(f"Give the Agent that a run starts from, not {type(agent).__name__}.")
    nodes: list[Node] = []
    known: dict[tuple[int, int], Node] = {}

    def reach(target: Agent[Any] | None, config: RunConfig, *, starts: bool) -> Node | None:
        if target is None:
            return None
        key = id(target), id(config)
        if key not in known:
            known[key] = Node(target, config)
            nodes.append(known[key])
        known[key].starts_a_run |= starts
        return known[key]

    reach(agent, _config(run_config), starts=True)
    with _sdk_log_muted():
        for node in nodes:
            for tool in entries(node.agent, "tools"):
                if isinstance(tool, FunctionTool):
                    config = sdk_private.tool_run_config(tool, node.config)
                    inner = reach(sdk_private.tool_agent(tool), config, starts=True)
                    node.offers.append(Offer(tool.qualified_name, tool, False, inner))
                elif isinstance(tool, TOOL_TYPES):
                    node.offers.append(Offer(tool.name, tool, False))
            for entry in entries(node.agent, "handoffs"):
                if isinstance(entry, Agent | Handoff):
                    name, target = _route(entry)
                    next_node = reach(target, node.config, starts=False)
                    node.offers.append(Offer(name, entry, True, next_node))
    return nodes


def entries(owner: object, name: str, kind: type = object) -> list[Any]:
    """What a list field holds of one kind, whatever has been assigned to the field."""
    value = getattr(owner, name)
    held = value if isinstance(value, list | tuple) else ()
    return [entry for entry in held if isinstance(entry, kind)]


def one_for_each_agent(nodes: list[Node]) -> list[Node]:
    first: dict[int, Node] = {}
    for node in nodes:
        first.setdefault(id(node.agent), node)
    return list(first.values())


def _route(entry: Agent[Any] | Handoff[Any, Any]) -> tuple[str, Agent[Any] | None]:
    if isinstance(entry, Agent):
        return Handoff.default_tool_name(entry), entry
    return entry.tool_name, sdk_private.handoff_target(entry)


def _config(given: object) -> RunConfig:
    if isinstance(given, RunConfig):
        return given
    if given is not None and not isinstance(given, dict):
        raise CompanionError(f"run_config must be a RunConfig, not {type(given).__name__}.")
    try:
        return RunConfig(**(given or {}))
    except (TypeError, ValueError) as error:
        raise CompanionError(f"run_config does not make a RunConfig: {error}") from error


@contextmanager
def _sdk_log_muted() -> Iterator[None]:
    """The SDK logs each name that it has to change. Runs on other threads keep their logs."""
    logger, here = logging.getLogger("openai.agents"), threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != here

    logger.addFilter(from_elsewhere)
    try:
        yield
    finally:
        logger.removeFilter(from_elsewhere)
