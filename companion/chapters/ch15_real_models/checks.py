"""Checkers for chapter 15: the SDK's real adapters, over a mock transport."""

import json
from contextlib import suppress
from typing import Any

import httpx2
import openai
from agents import (
    Agent,
    AgentOutputSchemaBase,
    FileSearchTool,
    ModelBehaviorError,
    ModelRetrySettings,
    ModelSettings,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    UserError,
    function_tool,
    get_current_trace,
    retry_policies,
    set_tracing_disabled,
    trace,
)
from pydantic import BaseModel

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr


class Server:
    """Speaks only Chat Completions. Gives its replies in order, and then repeats the last.

    A reply is a text, a whole message, an error's status, or an exception of the transport's.
    """

    def __init__(self, *replies: Any, max_retries: int = 0) -> None:
        self.replies = replies
        self.bodies: list[Any] = []
        self.client = openai.AsyncOpenAI(
            base_url="https://models.invalid/v1",
            api_key="made-up",
            max_retries=max_retries,
            http_client=httpx2.AsyncClient(transport=httpx2.MockTransport(self._handle)),
        )
        self.model = OpenAIChatCompletionsModel("desk-model", self.client)

    def _handle(self, request: httpx2.Request) -> httpx2.Response:
        if not request.url.path.endswith("/chat/completions"):
            return httpx2.Response(404, text=f"There is no {request.url.path}.")
        reply = self.replies[min(len(self.bodies), len(self.replies) - 1)]
        self.bodies.append(json.loads(request.content))
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, int):
            return httpx2.Response(reply, text="Refused.", headers={"retry-after-ms": "1"})
        message = {"content": reply} if isinstance(reply, str) else reply
        return httpx2.Response(
            200, json={"choices": [{"message": {"role": "assistant", **message}}]}
        )


@exercise("wire-sent-or-dropped", "predict", PREDICTIONS, seconds=15)
async def sent_or_dropped(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("sent", "dropped", "refused"))

    async def fate(sign: str, conversation_id: str | None = None, **fields: Any) -> str:
        server = Server("Hello.")
        clerk = Agent(name="Clerk", model=server.model, **fields)
        try:
            await Runner.run(clerk, "Hi", conversation_id=conversation_id)
        except UserError:
            return "refused"
        return "sent" if sign in json.dumps(server.bodies) else "dropped"

    kit.expect_predictions(
        answer,
        {
            "conversation_id='conv_1'": (
                await fate("conv_1", conversation_id="conv_1"),
                Hint(
                    "server-state",
                    "It goes the way of previous_response_id. Is this adapter a strict one?",
                ),
            ),
            "FileSearchTool(['vs_1'])": (
                await fate("vs_1", tools=[FileSearchTool(["vs_1"])]),
                Hint("hosted-tool", "Who runs this tool? Read Converter.tool_to_openai."),
            ),
            "ModelSettings(temperature=99)": (
                await fate("temperature", model_settings=ModelSettings(temperature=99)),
                Hint("range-unchecked", "Whose job is it to say that a value is out of range?"),
            ),
            "ModelSettings(truncation='auto')": (
                await fate("truncation", model_settings=ModelSettings(truncation="auto")),
                Hint(
                    "unread-setting", "Look for it among the settings that _fetch_response reads."
                ),
            ),
            "ModelSettings(extra_body={'top_k': 40})": (
                await fate("top_k", model_settings=ModelSettings(extra_body={"top_k": 40})),
                Hint("extra-body", "The lesson used extra_body to ask for JSON mode."),
            ),
        },
    )


@exercise("wire-count-requests", "predict", PREDICTIONS, seconds=15)
async def count_requests(answer: dict[str, Any]) -> None:
    async def count(status: int, client: int, runner: int | None) -> int:
        server = Server(status, max_retries=client)
        retry = ModelRetrySettings(runner, {"initial_delay": 0}, retry_policies.http_status([429]))
        settings = ModelSettings(retry=None if runner is None else retry)
        with suppress(openai.APIStatusError):
            await Runner.run(Agent(name="Clerk", model=server.model, model_settings=settings), "Hi")
        return len(server.bodies)

    first_try = Hint("first-try", "Count the first try as well as the retries.")
    cases = [
        (429, 4, None, first_try),
        (401, 4, None, Hint("bad-key-retried", "Would the same key do better a second time?")),
        (429, 0, 3, first_try),
        (
            429,
            3,
            1,
            Hint("layers-add", "The client may retry during only one of the Runner's attempts."),
        ),
        (
            429,
            3,
            0,
            Hint(
                "zero-retries",
                "Zero is not unset. Read the top of _should_disable_provider_managed_retries.",
            ),
        ),
    ]
    truth = {}
    for status, client, runner, hint in cases:
        key = f"{status}, client {client}, Runner {'unset' if runner is None else runner}"
        truth[key] = (await count(status, client, runner), hint)
    kit.expect_predictions(answer, truth)


@exercise("wire-find-translator", "find", NAME, seconds=15)
async def find_translator(answer: object) -> None:
    kit.trying(tr("watched a run on the Chat Completions adapter"))
    clerk = Agent(name="Clerk", model=Server("Hello.").model)
    # The client's first request imports a great deal, which is slow while it is watched.
    await Runner.run(clerk, "Hi")
    with watch() as run:
        await Runner.run(clerk, "Hi")
    kit.expect_function(
        answer,
        run,
        ["Converter.items_to_messages"],
        expected=tr("the function that turns the history into messages"),
        hint=Hint(
            "converter-module", 'Look through run.functions("agents.models.chatcmpl_converter").'
        ),
    )


@exercise("wire-move-provider", "repair", function_of("client"), seconds=15)
async def move_provider(make_config: Any) -> None:
    server = Server("Hello.")
    kit.trying("make_config(client)")
    # A check has a trace provider of its own, with no processors, so this uploads nothing.
    set_tracing_disabled(False)
    config = make_config(server.client)
    kit.expect(
        trace("probe").export(),
        expected=tr("tracing is still on for the rest of the process"),
        got=tr("make_config turned it off"),
        hint=Hint("global-tracing", "Change nothing global. The config has a field for this."),
    )
    kit.expect_instance(config, RunConfig, returned_by="make_config")
    for name in ["desk-model", "acme/large", "openai/small"]:
        kit.trying(tr("ran an agent whose model is {name!r}", name=name))
        error = await _error_of(Agent(name="Clerk", model=name), run_config=config)
        kit.expect(
            error is None,
            expected=tr("the server answers"),
            got=f"{type(error).__name__}: {error}",
            hint=Hint(
                "wrong-provider", "The provider picks the API, and may read a meaning into a slash."
            ),
        )
        kit.expect_equal(
            server.bodies[-1]["model"],
            name,
            says=phrase("the server is asked for {value}"),
            hint=Hint("name-changed", "Each agent's own name for its model must arrive whole."),
        )
    kit.trying(tr("a run with previous_response_id"))
    clerk = Agent(name="Clerk", model="desk-model")
    error = await _error_of(clerk, run_config=config, previous_response_id="resp_1")
    kit.expect(
        isinstance(error, UserError),
        expected="UserError",
        got=tr("the run went ahead without its history"),
        hint=Hint(
            "not-strict",
            "The adapter can be strict about features, and the provider builds the adapter.",
        ),
    )
    kit.trying(tr("a run in a process where tracing is on"))
    kit.expect(
        not await _is_traced(clerk, config),
        expected=tr("no trace"),
        got=tr("a trace, ready to be uploaded"),
        hint=Hint(
            "still-traced",
            "The config itself must turn tracing off. Leaving out sensitive data is not enough.",
        ),
    )


async def _error_of(agent: Agent[Any], **options: Any) -> Exception | None:
    try:
        await Runner.run(agent, "Hi", **options)
    except (openai.APIError, UserError) as error:
        return error
    return None


async def _is_traced(agent: Agent[Any], config: RunConfig) -> bool:
    exported = []

    def instructions(ctx: Any, agent: Any) -> str:
        exported.append((current := get_current_trace()) and current.export())
        return "Be brief."

    await Runner.run(agent.clone(instructions=instructions), "Hi", run_config=config)
    return any(exported)


class Reply(BaseModel):
    text: str
    solved: bool


def _fenced(text: str, language: str = "json") -> str:
    return f"```{language}\n{text}\n```"


def _untidy_replies() -> list[tuple[str, Any, Hint]]:
    """Each reply, what it stands for, and a hint."""
    plain = Reply(text="It has shipped.", solved=True)
    odd = Reply(text="Type ```json {x} ``` or <think>this</think>.", solved=False)
    good, tricky = plain.model_dump_json(indent=1), odd.model_dump_json()
    draft = _fenced('{"text": "A draft.", "solved": false}')
    fence = Hint(
        "fence-forms", "A fence may or may not name its language, and may have prose around it."
    )
    think = Hint("thinking-kept", "Take the thinking off before you look for the JSON.")
    inside = Hint(
        "content-changed",
        "What is inside the JSON's strings is content. Remove only what is around it.",
    )
    return [
        (good, plain, Hint("tidy-broken", "A tidy reply must still work.")),
        (_fenced(good), plain, fence),
        (_fenced(good, ""), plain, fence),
        (f"Here is your {{reply}}:\n{_fenced(good)}\nAnything else?", plain, fence),
        (f"<think>Easy.</think>{good}", plain, think),
        (f"<think>\nPerhaps\n{draft}\nNo.\n</think>\n{_fenced(good)}", plain, think),
        (tricky, odd, inside),
        (f"<think>Careful.</think>\n{_fenced(tricky)}", odd, inside),
        (
            _fenced('{"response": ["A-1001"]}'),
            ["A-1001"],
            Hint(
                "own-parsing", "Let the parent class validate. It knows how the SDK wraps a list."
            ),
        ),
    ]


@exercise("wire-untidy-json", "build", function_of("output_type"))
async def untidy_json(tolerant: Any) -> None:
    async def parsed(reply: str, output_type: Any) -> Any:
        kit.trying(tr("the model replies {reply!r}", reply=reply))
        schema = tolerant(output_type)
        kit.expect_instance(schema, AgentOutputSchemaBase, returned_by="Tolerant")
        try:
            result, _ = await kit.play(Agent(name="Clerk", output_type=schema), "Hi", reply)
        except ModelBehaviorError:
            return "ModelBehaviorError"
        return result.final_output

    for reply, meant, hint in _untidy_replies():
        got = await parsed(reply, Reply if isinstance(meant, Reply) else list[str])
        kit.expect_equal(got, meant, says=phrase("the run gives {value}"), hint=hint)
    only_a_draft = '<think>{"text": "A draft.", "solved": false}</think>I cannot say.'
    for reply in ["It has shipped.", _fenced('{"text": "No verdict."}'), only_a_draft]:
        kit.expect_equal(
            await parsed(reply, Reply),
            "ModelBehaviorError",
            says=phrase("the run gives {value}"),
            hint=Hint(
                "bad-accepted",
                "A bad reply must still fail. Leave the verdict to the parent class.",
            ),
        )


@exercise("wire-fallback", "build", function_of("primary", "backup"), seconds=15)
async def fallback(make: Any) -> None:
    for outage in [
        429,
        500,
        503,
        529,
        httpx2.ConnectError("No route."),
        httpx2.ReadTimeout("Slow."),
    ]:
        await _survives(make, outage)
    only_outages = Hint(
        "catches-too-much", "Catch only the errors that mean the provider is busy or down."
    )
    for status in [400, 401, 404, 431]:
        kit.trying(tr("the primary answers {status}", status=status))
        backup = Server("From the backup.")
        error = await _error_of(Agent(name="Clerk", model=make(Server(status).model, backup.model)))
        kit.expect(
            getattr(error, "status_code", None) == status and not backup.bodies,
            expected=tr("the error is raised, and the backup is not called"),
            got=tr("the call went to the backup") if backup.bodies else repr(error),
            hint=only_outages,
        )
    kit.trying(tr("the primary raises UserError before it sends anything"))
    refuses = kit.script(UserError("Unknown tool type."))
    error = await _error_of(Agent(name="Clerk", model=make(refuses, Server("Hello.").model)))
    kit.expect(
        isinstance(error, UserError),
        expected=tr("the error is raised"),
        got=tr("the run went on") if error is None else repr(error),
        hint=only_outages,
    )
    kit.trying(tr("the primary answers 503, and the backup 429"))
    error = await _error_of(Agent(name="Clerk", model=make(Server(503).model, Server(429).model)))
    kit.expect(
        isinstance(error, openai.RateLimitError),
        expected=tr("the backup's RateLimitError is raised"),
        got=repr(error),
        hint=Hint("backup-error-hidden", "When both have failed, the caller needs to hear of it."),
    )


async def _survives(make: Any, outage: object) -> None:
    kit.trying(
        tr("a run of three turns, in which the primary's second reply is {reply!r}", reply=outage)
    )

    def asks(call_id: str) -> dict[str, Any]:
        function = {"name": "look_up_order", "arguments": "{}"}
        return {"tool_calls": [{"id": call_id, "type": "function", "function": function}]}

    primary, backup = Server(asks("call_1"), outage, "Done."), Server(asks("call_2"), "Done.")
    clerk = Agent(
        name="Clerk",
        instructions="Be brief.",
        tools=[function_tool(lambda: "shipped", name_override="look_up_order")],
        model=make(primary.model, backup.model),
    )
    error = await _error_of(clerk)
    kit.expect(
        error is None,
        expected=tr("the backup takes that turn"),
        got=tr("{error} ended the run", error=type(error).__name__),
        hint=Hint(
            "catches-too-little",
            "The client has different exceptions for a 429, a 5xx and a failed connection.",
        ),
    )
    kit.expect_equal(
        (len(primary.bodies), len(backup.bodies)),
        (3, 1),
        says=phrase("the numbers of requests to the primary and the backup are {value}"),
        hint=Hint(
            "primary-skipped",
            "Every call tries the primary first, and the backup only if that fails.",
        ),
    )
    kit.expect_equal(
        backup.bodies[0],
        primary.bodies[1],
        says=phrase("the backup is sent {value}"),
        hint=Hint("arguments-lost", "Pass on every argument as it came."),
    )
