"""Parts for the graphs that the audit's tests build, and a way to run them."""

import asyncio
from itertools import count

from agents import (
    GuardrailFunctionOutput,
    InputGuardrail,
    ModelSettings,
    OutputGuardrail,
    RunConfig,
    Runner,
    function_tool,
)
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from companion import audit

_numbers = count()


def tool(name, ran=None, **options):
    async def body() -> str:
        if ran is not None:
            ran.append(name)
        return f"{name} done"

    return function_tool(body, name_override=name, **options)


def verdict(trips):
    return GuardrailFunctionOutput(output_info=None, tripwire_triggered=trips)


def on_input(trips=True, parallel=False):
    return InputGuardrail(lambda *_: verdict(trips), "screen", run_in_parallel=parallel)


def on_output(trips=True):
    return OutputGuardrail(lambda *_: verdict(trips), "review")


def forced(choice="required"):
    return {"model_settings": ModelSettings(tool_choice=choice), "reset_tool_choice": False}


def call(name, **arguments):
    return [function_call(name, arguments, call_id=f"call_{next(_numbers)}")]


def offered(request):
    return [each.name for each in request.tools] + [each.tool_name for each in request.handoffs]


def obedient(pick=lambda names: names[-1], eager=False, turns=10):
    """Steps that keep to tool_choice, and otherwise answer or, if eager, call something."""

    def respond(request):
        choice = request.model_settings.tool_choice
        if choice == "none" or (choice in (None, "auto") and not (eager and offered(request))):
            return [assistant_message("Done.")]
        return call(choice if choice in offered(request) else pick(offered(request)))

    return [ModelStep.respond(respond)] * turns


def run(agent, *steps, max_turns=10, **config):
    model = ScriptedModel([[assistant_message(s)] if isinstance(s, str) else s for s in steps])
    run_config = RunConfig(model=model, **config)
    result = asyncio.run(Runner.run(agent, "Hi", run_config=run_config, max_turns=max_turns))
    return result, model.calls


def summary(agent, **config):
    return [(f.rule, f.agent, f.level) for f in audit(agent, RunConfig(**config)).findings]
