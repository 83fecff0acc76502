"""Choose how to clone an agent and what to change next, and see whose requests change."""

import copy
from typing import Any

import ipywidgets
from agents import Agent, ModelSettings, RunConfig, Runner, function_tool

from companion.checking.kit import Provider, offered
from companion.render import Code, Note, Table
from companion.render.messages import all_of, phrase, tr
from companion.render.values import given_settings
from companion.views.sharing import show_sharing
from companion.widgets.explorer import Explorer, Shown

_NOT_PASSED = ""
# Each choice is a piece of the program that the widget both shows and runs.
_CHOICES = {
    "clerk_settings": (phrase("Clerk's settings"), ["ModelSettings(temperature=0.2)", _NOT_PASSED]),
    "tools": (
        phrase("Clone's tools"),
        [_NOT_PASSED, "clerk.tools", "[*clerk.tools]", "[copy.copy(t) for t in clerk.tools]"],
    ),
    "model_settings": (
        phrase("Clone's settings"),
        [
            _NOT_PASSED,
            "ModelSettings(max_tokens=300)",
            "clerk.model_settings.resolve({'max_tokens': 300})",
        ],
    ),
    "model": (phrase("Clone's model"), [_NOT_PASSED, "'gpt-4.1'"]),
    "change": (
        phrase("Then"),
        [
            "manager.tools.append(refund)",
            "manager.tools += [refund]",
            "manager.tools = manager.tools + [refund]",
            "manager.tools[0].is_enabled = False",
            "manager.model_settings.temperature = 0.9",
            "manager.handoffs.append(Agent(name='Technical'))",
            "clerk.tools.clear()",
        ],
    ),
}


def explore_clone() -> Explorer:
    controls = {
        name: ipywidgets.Dropdown(
            options=[(code or tr("(not passed)"), code) for code in options],
            description=label(),
            layout={"width": "420px"},
        )
        for name, (label, options) in _CHOICES.items()
    }
    return Explorer(tr("Clone playground"), controls, _view)


async def _view(clerk_settings: str, change: str, **overrides: str) -> Shown:
    own = _arguments(model_settings=clerk_settings)
    program = (
        f"clerk = Agent(name='Clerk', model='gpt-5.4-mini', tools=[look_up_order]{own})\n"
        "trainee = clerk.clone(name='Trainee')\n"
        f"manager = clerk.clone(name='Manager'{_arguments(**overrides)})"
    )
    names = _fresh_names()
    exec(program, names)
    agents = [names[name] for name in ("manager", "clerk", "trainee")]
    before = [await _request(agent) for agent in agents]
    exec(change, names)
    after = [await _request(agent) for agent in agents]
    rows = [
        (agent.name, then, tr("the same") if now == then else now)
        for agent, then, now in zip(agents, before, after, strict=True)
    ]
    changed = [number for number in range(len(agents)) if before[number] != after[number]]
    return [
        Code(f"{program}\n{change}"),
        Note(
            tr(
                "The last line of code changed these agents: {agents}",
                agents=all_of(agents[n].name for n in changed),
            ),
            strong=True,
        ),
        Table(
            (tr("agent"), tr("its request before"), tr("its request after")),
            rows,
            frozenset(changed),
        ),
        show_sharing(names["clerk"], names["manager"]),
    ]


def _arguments(**chosen: str) -> str:
    return "".join(f", {name}={code}" for name, code in chosen.items() if code != _NOT_PASSED)


def _fresh_names() -> dict[str, Any]:
    """New tools each time, because one of the changes is made to a tool."""
    tools = {
        name: function_tool(lambda: "", name_override=name) for name in ("look_up_order", "refund")
    }
    return {"Agent": Agent, "ModelSettings": ModelSettings, "copy": copy, **tools}


async def _request(agent: Agent[Any]) -> str:
    provider = Provider("Hello.")
    await Runner.run(agent, "Hi", run_config=RunConfig(model_provider=provider))
    call = provider.model.calls[0]
    return tr(
        "tools: {tools}\nsettings: {settings}",
        tools=", ".join(offered(call)) or tr("none"),
        settings=", ".join(given_settings(call.model_settings)) or tr("none"),
    )
