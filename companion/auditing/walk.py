"""Collect every agent that a run could reach. Nothing here recurses or calls the user's code."""

import inspect
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, get_args, get_origin

from agents import Agent, FunctionTool, Handoff, ModelSettings, RunConfig, Tool
from agents.sandbox import SandboxAgent

from companion.reading import sdk_private
from companion.render.errors import CompanionError
from companion.render.messages import tr

TOOL_TYPES = tuple(get_origin(kind) or kind for kind in get_args(Tool))
Start = Agent[Any] | Callable[[], Agent[Any]]
Config = RunConfig | dict[str, Any] | Callable[[], RunConfig] | None


class Unstated(RunConfig):
    """Stands in for a config that the audit was not given."""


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

    @cached_property
    def tools(self) -> list[Offer]:
        return [offer for offer in self.offers if not offer.is_handoff and not offer.never]

    @cached_property
    def handoffs(self) -> list[Offer]:
        return [offer for offer in self.offers if offer.is_handoff and not offer.never]

    @property
    def has_unseen_tools(self) -> bool:
        """Servers, a sandbox's capabilities and subclasses add tools only once a run has begun."""
        overridden = type(self.agent).get_all_tools is not Agent.get_all_tools
        return bool(self.agent.mcp_servers or overridden)

    @property
    def has_standard_prompt(self) -> bool:
        return type(self.agent).get_system_prompt is Agent.get_system_prompt

    @property
    def is_sandboxed(self) -> bool:
        return isinstance(self.agent, SandboxAgent)

    @property
    def model(self) -> object:
        return self.agent.model if self.config.model is None else self.config.model

    @cached_property
    def api(self) -> Literal["chat", "responses"] | None:
        return sdk_private.api_of(self.config.model_provider, self.model)

    @cached_property
    def settings(self) -> list[object]:
        """The run's, which win, and then the agent's, unless the SDK chooses those itself."""
        own = self.agent.model_settings
        # Nothing stops a dict from being assigned to the field after construction.
        chosen = isinstance(own, ModelSettings) and not sdk_private.has_implicit_settings(
            self.agent
        )
        return [self.config.model_settings, own if chosen else None]

    def setting(self, name: str) -> Any:
        for each in self.settings:
            if (value := getattr(each, name, None)) is not None:
                return value
        return None

    @property
    def run_tool_choice(self) -> object:
        return self.config.model_settings.tool_choice if self.config.model_settings else None

    @property
    def tool_choice(self) -> Any:
        return self.run_tool_choice or getattr(self.agent.model_settings, "tool_choice", None)


def walk(agent: object, run_config: object) -> list[Node]:
    """The starting agent first, then the others in order of distance from it."""
    agent = built(agent)
    if not isinstance(agent, Agent):
        raise CompanionError(_not_an_agent(agent))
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

    reach(agent, _config(built(run_config)), starts=True)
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


def built(given: object) -> object:
    """What a function of no arguments returns. Anything else is taken as it is."""
    if not (inspect.isroutine(given) or isinstance(given, partial)):
        return given
    name = getattr(given, "__name__", "functools.partial")
    try:
        inspect.signature(given).bind()
    except TypeError as error:
        raise CompanionError(
            tr("{function} needs arguments. Give a function that takes none.", function=name)
        ) from error
    if inspect.iscoroutinefunction(given):
        raise CompanionError(
            tr("{function} is async. Await it, and give the result.", function=name)
        )
    return given()


def _not_an_agent(given: object) -> str:
    # By name, because importing agents.voice needs numpy.
    kinds = {kind.__name__ for kind in type(given).__mro__}
    if kinds & {"RealtimeAgent", "RealtimeRunner", "RealtimeSession"}:
        return tr(
            "A RealtimeAgent cannot be audited or drawn. The rules are about what the Runner does, "
            "and a realtime session does not use the Runner."
        )
    if kinds & {"VoicePipeline", "VoiceWorkflowBase"}:
        return tr(
            "A voice pipeline cannot be audited or drawn. Give the Agent that its workflow runs."
        )
    return tr("Give the Agent that a run starts from, not {type}.", type=type(given).__name__)


def entries(owner: object, name: str, kind: type = object) -> list[Any]:
    """What a list field holds of one kind, whatever has been assigned to the field."""
    value = getattr(owner, name)
    if not (isinstance(value, (list, tuple)) and value):
        return []
    return [entry for entry in value if isinstance(entry, kind)]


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
    if given is None:
        return Unstated()
    if not isinstance(given, dict):
        kind = type(given).__name__
        raise CompanionError(tr("run_config must be a RunConfig, not {type}.", type=kind))
    try:
        return RunConfig(**given)
    except (TypeError, ValueError) as error:
        message = tr("run_config does not make a RunConfig: {error}", error=error)
        raise CompanionError(message) from error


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
