"""Checkers for chapter 04."""

import copy
import dataclasses
from collections.abc import Callable, Collection, Iterator
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    GuardrailFunctionOutput,
    InputGuardrail,
    ModelSettings,
    OutputGuardrail,
    function_tool,
)
from agents.mcp import MCPServerStdio
from agents.testing import ModelCall

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr
from companion.render.values import describe
from companion.views.requests import show_requests

_CONTAINERS = (
    "tools",
    "handoffs",
    "mcp_servers",
    "input_guardrails",
    "output_guardrails",
    "mcp_config",
)


def _tool(name: str) -> FunctionTool:
    return function_tool(lambda: "Done.", name_override=name, description_override="The clerk's.")


def _allow(ctx: Any, agent: Any, text: Any) -> GuardrailFunctionOutput:
    return GuardrailFunctionOutput(output_info=None, tripwire_triggered=False)


def _clerk(**changes: Any) -> Agent[Any]:
    """With enough fields set to tell a clone from a new agent."""
    fields: dict[str, Any] = {
        "name": "Clerk",
        "instructions": "Never promise a delivery date.",
        "model": "gpt-5.4-mini",
        "tools": [_tool("look_up_order")],
        "input_guardrails": [InputGuardrail(_allow)],
        "output_guardrails": [OutputGuardrail(_allow)],
        "hooks": AgentHooks(),
    }
    return Agent(**fields | changes)


async def _request(agent: Agent[Any]) -> ModelCall:
    provider = kit.Provider("Hello.")
    await kit.play(agent, "Hi", config={"model": None, "model_provider": provider})
    return provider.model.calls[0]


def _fields(agent: Agent[Any]) -> dict[str, str]:
    return {f.name: describe(getattr(agent, f.name)) for f in dataclasses.fields(Agent)}


def _expect_fields(
    agent: Agent[Any],
    wanted: dict[str, str],
    says: Callable[..., str],
    hint: Hint,
    but: Collection[str] = (),
) -> None:
    for name, value in _fields(agent).items():
        kit.expect(
            name in but or value == wanted[name],
            expected=says(field=name, value=wanted[name]),
            got=says(field=name, value=value),
            hint=hint,
        )


_ORIGINAL = phrase("the original has {field}: {value}")
_RESULT = phrase("the result has {field}: {value}")
_KEEP_THE_REST = Hint(
    "other-fields",
    "Start from a clone of the agent that you are given, and change only what is asked.",
)


@exercise("clone-own-tools", "repair", function_of("clerk"))
async def own_tools(make_manager: Any) -> None:
    for names in (["look_up_order"], [], ["my_orders", "look_up_order"], ["refund", "my_orders"]):
        clerk = _clerk(tools=[_tool(name) for name in names])
        before = _fields(clerk)
        kit.trying(
            tr("make_manager(clerk) for a clerk with {tools}, then ran the clerk", tools=names)
        )
        manager = make_manager(clerk)
        kit.expect_instance(manager, Agent, returned_by="make_manager")
        kit.expect_equal(
            kit.offered(await _request(clerk)),
            names,
            says=phrase("the model is offered {value}"),
            hint=Hint(
                "shared-list",
                "The clerk and the manager hold the same list. Read source(Agent.clone).",
            ),
        )
        _expect_fields(
            clerk,
            before,
            _ORIGINAL,
            Hint("changed-original", "Make a new agent, and leave the clerk alone."),
        )
        kit.trying(
            tr("make_manager(clerk) for a clerk with {tools}, then ran the manager", tools=names)
        )
        kit.expect_equal(
            sorted(getattr(tool, "name", describe(tool)) for tool in manager.tools),
            sorted({*names, "refund"}),
            says=phrase("the manager's tools are {value}"),
            hint=Hint(
                "other-tools",
                "Start from this clerk's own tools, and add refund unless one has that name.",
            ),
        )
        told = {t.name: getattr(t, "description", "") for t in (await _request(manager)).tools}
        kit.expect(
            all(told.get(name) == "The clerk's." for name in names),
            expected=tr("the model is offered the clerk's own version of each tool"),
            got=tr("one has been replaced or switched off"),
            hint=Hint(
                "replaced-tool", "A clerk that has a refund tool already passes that one on."
            ),
        )
        wanted = before | {"name": "'Manager'"}
        _expect_fields(manager, wanted, _RESULT, _KEEP_THE_REST, but=["tools"])


@exercise("clone-who-changes", "predict", PREDICTIONS)
async def who_changes(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, (True, False))

    async def changes(line: str) -> bool:
        clerk: Agent[None] = Agent("Clerk", instructions="Help.", tools=[_tool("look_up_order")])
        manager = clerk.clone(name="Manager", tools=list(clerk.tools))
        before = str(show_requests([await _request(clerk)]))
        exec(line, {"manager": manager, "technical": Agent("T"), "ModelSettings": ModelSettings})
        return str(show_requests([await _request(clerk)])) != before

    hints = {
        "manager.tools.clear()": Hint("new-list", "What did list(...) make?"),
        "manager.tools[0].description = 'Find it.'": Hint(
            "shared-tool", "There are two lists. How many tools?"
        ),
        "manager.instructions += ' Be brief.'": Hint(
            "string-in-place", "Can a string be changed in place?"
        ),
        "manager.handoffs += [technical]": Hint(
            "list-in-place", "What does += do to a list, and whose list is it?"
        ),
        "manager.model_settings.max_tokens = 100": Hint(
            "shared-settings", "Did the manager get settings of its own?"
        ),
        "manager.model_settings = ModelSettings(max_tokens=100)": Hint(
            "assigned-field", "Does assigning to a field change the object that it held?"
        ),
    }
    kit.expect_predictions(answer, {line: (await changes(line), h) for line, h in hints.items()})


@exercise("clone-follows-model", "predict", PREDICTIONS)
async def follows_model(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("low", None))
    agents = {
        "clerk": _clerk(),
        "old": _clerk(model="gpt-4.1"),
        "cool": _clerk(model="gpt-4.1", model_settings={"temperature": 0}),
    }
    hints = {
        "old.clone(model='gpt-5.4-mini')": Hint(
            "implicit-and-empty", "Settings can be implicit and empty. Were any passed?"
        ),
        "cool.clone(model='gpt-5.4-mini')": Hint(
            "never-mixed", "Are implicit settings ever mixed with your own?"
        ),
        "clerk.clone(model_settings={})": Hint(
            "empty-settings", "Does clone ask what the settings hold, or if they came?"
        ),
        "clerk.clone(name='Manager').clone(model='gpt-4.1')": (
            Hint(
                "clone-of-clone",
                "Read the end of source(Agent.clone). Are a clone's settings still implicit?",
            )
        ),
        "clerk.clone(model='gpt-4.1', model_settings=clerk.model_settings)": (
            Hint(
                "passed-settings",
                "What is the first question in the diagram in 'Changing the model'?",
            )
        ),
    }
    sent = {code: (await _request(eval(code, agents))).model_settings for code in hints}
    kit.expect_predictions(answer, {code: (sent[code].verbosity, hints[code]) for code in hints})


@exercise("clone-find-assignment", "find", NAME)
async def find_assignment(answer: object) -> None:
    kit.trying(tr("watched the assignment, and nothing else"))
    clerk = _clerk()
    with watch() as run:
        clerk.model_settings.temperature = None
    kit.expect_function(
        answer,
        run,
        run.functions(),
        expected=tr("the function that runs when a setting is assigned"),
        hint=Hint(
            "watch-assignment", "The record is made before any clone. Watch only the assignment."
        ),
    )


@exercise("clone-brief-variant", "repair", function_of("agent"))
async def brief_variant(make_brief: Any) -> None:
    for settings in (
        ModelSettings(temperature=0.2, metadata={"desk": "shop"}),
        ModelSettings(top_p=0.5, max_tokens=800),
        ModelSettings(store=False, metadata={"variant": "control", "region": "eu"}),
    ):
        kit.trying(tr("make_brief on an agent with {settings}", settings=describe(settings)))
        clerk = _clerk(model_settings=copy.deepcopy(settings))
        before = _fields(clerk)
        brief = make_brief(clerk)
        kit.expect_instance(brief, Agent, returned_by="make_brief")
        hint = Hint(
            "changed-settings",
            "You wrote to something that the original holds. Make a new one first.",
        )
        _expect_fields(clerk, before, _ORIGINAL, hint)
        metadata = {**(settings.metadata or {}), "variant": "brief"}
        sent = (await _request(brief)).model_settings
        wanted = dataclasses.replace(settings, max_tokens=100, metadata=metadata)
        hint = Hint(
            "replaced-settings",
            "Settings passed to clone replace the old ones, and so does new metadata.",
        )
        label = (sent.metadata or {}).get("variant")
        if sent.max_tokens == 800 or label == "control":
            hint = Hint(
                "merge-order",
                "The agent's old value won over the variant's. In a merge, the later one wins.",
            )
        kit.expect(
            sent == wanted,
            expected=tr("the variant's model is sent {settings}", settings=describe(wanted)),
            got=tr("the variant's model is sent {settings}", settings=describe(sent)),
            hint=hint,
        )
        _expect_fields(brief, before, _RESULT, _KEEP_THE_REST, but=["model_settings"])


def _detach(detached: Any, agent: Agent[Any]) -> Agent[Any]:
    before = _fields(agent)
    clone: Agent[Any] = detached(agent)
    kit.expect_instance(clone, Agent, returned_by="detached")
    _expect_fields(
        agent,
        before,
        _ORIGINAL,
        Hint("assigned-to-original", "Assign to the clone, never to the original."),
    )
    _expect_fields(clone, before, _RESULT, _KEEP_THE_REST)
    return clone


@exercise("clone-detached", "build", function_of("agent"))
async def detached_clone(detached: Any) -> None:
    kit.trying(tr("detached(clerk), for a clerk with something in every list"))
    clerk = _clerk(
        model=kit.script(),
        handoffs=[Agent(name="Technical")],
        mcp_servers=[MCPServerStdio({"command": "never-started"})],
        mcp_config={"convert_schemas_to_strict": True},
        model_settings={"metadata": {"desk": "shop"}, "reasoning": {"effort": "low"}},
    )
    clone, before = _detach(detached, clerk), _fields(clerk)
    kit.expect(
        clone.model is clerk.model
        and clone.handoffs[0] is clerk.handoffs[0]
        and clone.mcp_servers[0] is clerk.mcp_servers[0],
        expected=tr("the model, the server and the handoff's agent are the original's own"),
        got=tr("at least one is a copy"),
        hint=Hint(
            "too-deep", "The copying goes too deep. Copy those lists, but not what they hold."
        ),
    )
    tool_hint = Hint("tools-not-copied", "A new list still holds the old tools.")
    settings_hint = Hint(
        "settings-not-copied", "The settings are shared, or something inside them is."
    )
    meddling = {
        "tools[0].name = 'renamed'": tool_hint,
        "model_settings.temperature = 1": settings_hint,
        "model_settings.metadata['desk'] = 'mine'": settings_hint,
        "model_settings.reasoning.effort = 'high'": settings_hint,
        **{
            f"{name}.clear()": Hint("list-not-copied", "Pass the two agents to show_sharing.")
            for name in _CONTAINERS
        },
    }
    for line, hint in meddling.items():
        kit.trying(f"detached(clerk).{line}")
        exec(f"clone.{line}", {"clone": clone})
        _expect_fields(clerk, before, _ORIGINAL, hint)

    kit.trying(tr("detached(clerk).clone(model='gpt-4.1'), for a clerk with implicit settings"))
    clerk = _clerk(tools=[], input_guardrails=[])
    clone, before = _detach(detached, clerk), _fields(clerk)
    kit.expect_equal(
        (await _request(clone.clone(model="gpt-4.1"))).model_settings.verbosity,
        None,
        says=phrase("the verbosity that gpt-4.1 is sent is {value}"),
        hint=Hint(
            "made-explicit",
            "Settings that you pass or assign are explicit. When does clone make implicit ones?",
        ),
    )
    kit.trying(
        tr("changed the settings and empty lists of a clone of a clerk with implicit settings")
    )
    clone.model_settings.temperature = 1
    clone.tools.append(_tool("refund"))
    clone.input_guardrails.append(InputGuardrail(_allow))
    _expect_fields(
        clerk,
        before,
        _ORIGINAL,
        Hint("shared-defaults", "Defaults and empty lists can be shared too."),
    )


def _desks() -> Iterator[tuple[str, Agent[Any], Hint]]:
    """Each is a description, the agent to start from, and a hint."""

    def agent(name: str, *handoffs: Agent[Any], **fields: Any) -> Agent[Any]:
        return _clerk(name=name, handoffs=list(handoffs), **fields)

    far = agent("Manager", model_settings={"temperature": 0})
    chain = agent("Triage", agent("Products"), agent("After Sales", far))
    yield (
        tr("a desk three agents deep"),
        chain,
        Hint("shallow-walk", "Clone the agents in `handoffs`, and those in theirs."),
    )
    diamond = agent("Triage", agent("After Sales", far), far)
    yield (
        tr("a desk with two routes to the manager"),
        diamond,
        Hint("cloned-twice", "Clone each agent once, and reuse it."),
    )
    twins = agent("Triage", *(agent(n, agent("Clerk", instructions=n)) for n in ("Sales", "Care")))
    yield (
        tr("a desk with two agents called Clerk"),
        twins,
        Hint("by-name", "Tell agents apart by identity, not name."),
    )
    equals = agent("Triage", agent("Sales", far), agent("Care", far.clone()))
    yield (
        tr("a desk with two equal managers"),
        equals,
        Hint("by-equality", "`==` and `in` compare fields. Go by identity."),
    )
    cycle = agent("Triage", agent("Clerk"))
    cycle.handoffs.append(agent("Technical", cycle))
    yield (
        tr("a desk that hands back to triage"),
        cycle,
        Hint("old-triage", "The way back must lead to the new triage."),
    )


def _reachable(start: Agent[Any]) -> tuple[list[Any], list[str]]:
    """The agents, and a line for each that numbers the agents to which it hands over."""
    agents: list[Any] = [start]
    numbers = {id(start): 1}
    for agent in agents:
        for target in agent.handoffs:
            kit.expect(
                isinstance(target, Agent),
                expected=tr("each entry in `handoffs` is an Agent"),
                got=describe(target),
                hint=Hint("not-an-agent", "Put the clones themselves in `handoffs`."),
            )
            if id(target) not in numbers:
                agents.append(target)
                numbers[id(target)] = len(agents)
    routes = [
        f"{numbers[id(a)]}. {a.name} -> {[numbers[id(t)] for t in a.handoffs]}" for a in agents
    ]
    return agents, routes


@exercise("clone-whole-desk", "build", function_of("triage", "model"))
async def whole_desk(clone_desk: Any) -> None:
    for description, triage, hint in _desks():
        old, routes = _reachable(triage)
        before = [_fields(agent) for agent in old]
        for model in ("gpt-4.1", "gpt-5.4"):
            kit.trying(f"clone_desk(triage, {model!r}): {description}")
            wanted = [_fields(agent.clone(model=model)) for agent in old]
            result = clone_desk(triage, model)
            kit.expect_instance(result, Agent, returned_by="clone_desk")
            untouched = Hint(
                "changed-old-desk", "A clone holds the original's list until you give it another."
            )
            now = _reachable(triage)[0]
            kit.expect(
                list(map(id, now)) == list(map(id, old)),
                expected=tr("the old desk has the agents that it had"),
                got=tr("its handoffs lead to others"),
                hint=untouched,
            )
            for agent, fields in zip(old, before, strict=True):
                _expect_fields(
                    agent,
                    fields,
                    phrase("the old {agent} has {field}: {value}", agent=agent.name),
                    untouched,
                )
            new, new_routes = _reachable(result)
            stale = [agent.name for agent in new if id(agent) in map(id, old)]
            kit.expect_equal(
                stale,
                [],
                says=phrase("the old agents that the new desk reaches are {value}"),
                hint=hint,
            )
            kit.expect_equal(new_routes, routes, says=phrase("the routes are {value}"), hint=hint)
            for agent, fields in zip(new, wanted, strict=True):
                hint_here = Hint(
                    "model-not-passed",
                    "Pass the model to each clone, so that implicit settings follow it.",
                )
                _expect_fields(
                    agent,
                    fields,
                    phrase("the new {agent} has {field}: {value}", agent=agent.name),
                    hint_here,
                )
