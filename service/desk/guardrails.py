"""The domain's rules and the budget, in the forms that the Runner takes."""

from typing import Any

from agents import (
    GuardrailFunctionOutput,
    ModelResponse,
    RunHooks,
    input_guardrail,
    output_guardrail,
)

from desk import domain, metrics
from desk.visit import Visit


@input_guardrail(run_in_parallel=False)
async def no_secrets(context: Any, agent: Any, input: Any) -> GuardrailFunctionOutput:
    newest = input if isinstance(input, str) else input[-1]["content"]
    return GuardrailFunctionOutput(None, tripwire_triggered=domain.is_secret(newest))


@output_guardrail
async def nothing_forbidden(context: Any, agent: Any, output: Any) -> GuardrailFunctionOutput:
    return GuardrailFunctionOutput(None, tripwire_triggered=domain.is_forbidden(str(output)))


class OverBudget(Exception):
    pass


class Meter(RunHooks[Visit]):
    """Counts tokens as they are spent, so that a run that fails is still paid for.

    Run hooks do not reach an agent that is used as a tool. Pass it the meter too.
    """

    def __init__(self, allowance: float) -> None:
        self.allowance, self.tokens = allowance, 0

    async def on_llm_start(self, *args: Any) -> None:
        if self.tokens >= self.allowance:
            raise OverBudget

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        self.tokens += response.usage.total_tokens
        metrics.TOKENS.inc(response.usage.total_tokens)

    async def on_tool_end(self, context: Any, agent: Any, tool: Any, result: Any) -> None:
        metrics.TOOL_CALLS.labels(tool.name).inc()
