"""Change a run's context, and see the system prompt that the model then gets."""

import dataclasses
from typing import Any, Literal, get_args, get_origin, get_type_hints

import ipywidgets
from agents import Agent, RunConfig, Runner
from agents.testing import ModelCall, ModelStep, ScriptedModel

from companion.render import Table, View
from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.widgets.explorer import Explorer


class _Seen(Exception):
    """Ends the run at its first model call, whatever output the agent was hoping for."""


def explore_instructions(agent: Agent[Any], context: Any) -> Explorer:
    """Change a run's context, and see the system prompt that the model then gets.

    `context` is a dataclass instance. Its str, int, bool and Literal fields become controls.
    """
    if not isinstance(agent, Agent) or isinstance(context, type):
        raise CompanionError(tr("explore_instructions takes an Agent and a dataclass instance."))
    if not dataclasses.is_dataclass(type(context)):
        raise CompanionError(
            tr("The context must be a dataclass, not {type}.", type=type(context).__name__)
        )

    async def view(**values: Any) -> View:
        changed = dataclasses.replace(context, **values)
        call = await _first_call(agent, changed)
        return Table((), [(tr("the model gets"), str(call.system_instructions))])

    types = get_type_hints(type(context))
    fields = (field.name for field in dataclasses.fields(context) if field.init)
    controls = {name: _control(name, types[name], getattr(context, name)) for name in fields}
    return Explorer(tr("Instructions explorer"), {k: v for k, v in controls.items() if v}, view)


async def _first_call(agent: Agent[Any], context: Any) -> ModelCall:
    model = ScriptedModel([ModelStep.raise_error(_Seen())])
    try:
        await Runner.run(agent, "Hello", context=context, run_config=RunConfig(model=model))
    except _Seen:
        return model.calls[0]
    raise CompanionError(tr("The run ended before it called the model."))


def _control(name: str, kind: Any, value: Any) -> Any:
    if get_origin(kind) is Literal:
        return ipywidgets.Dropdown(options=get_args(kind), value=value, description=name)
    control = {bool: ipywidgets.Checkbox, int: ipywidgets.IntText, str: ipywidgets.Text}.get(kind)
    return control(value=value, description=name) if control else None
