"""Which model answers, and when a failed call to it is tried again."""

from collections.abc import Callable

from agents import (
    Model,
    ModelRetryBackoffSettings,
    ModelRetrySettings,
    ModelSettings,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    Usage,
    retry_policies,
)
from agents.testing import ModelStep, ScriptedModel
from openai import AsyncOpenAI

from desk import domain
from desk.settings import Settings

# The SDK repeats one model call, never the run, so a retry does not run a tool again.
MODEL_SETTINGS = ModelSettings(
    include_usage=True,
    retry=ModelRetrySettings(
        max_retries=2,
        backoff=ModelRetryBackoffSettings(initial_delay=0.25, max_delay=4),
        policy=retry_policies.any(
            retry_policies.network_error(), retry_policies.http_status([429, 500, 502, 503, 504])
        ),
    ),
)
_PRETEND_USAGE = Usage(requests=1, input_tokens=180, output_tokens=20, total_tokens=200)


def model_maker(settings: Settings) -> Callable[[], Model]:
    """A function that gives the model for one run."""
    if settings.model is None:
        steps = [ModelStep.respond(domain.next_step)] * settings.max_turns
        return lambda: ScriptedModel(steps, default_usage=_PRETEND_USAGE)

    if settings.api_key is None and settings.base_url is None:
        raise ValueError("DESK_MODEL needs DESK_API_KEY, or DESK_BASE_URL for a local server.")
    # With no key of its own, the client would send OPENAI_API_KEY to whichever server this is.
    key = settings.api_key.get_secret_value() if settings.api_key else "none"
    client = AsyncOpenAI(base_url=settings.base_url, api_key=key, max_retries=0)
    adapter = OpenAIChatCompletionsModel if settings.base_url else OpenAIResponsesModel
    model = adapter(settings.model, client)
    return lambda: model
