"""Checkers for chapter 16."""

import copy
import json
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

import agents
import httpx2
import openai
from agents import (
    Agent,
    MaxTurnsExceeded,
    ModelSettings,
    Runner,
    SQLiteSession,
    Usage,
    handoff,
)
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr
from companion.shop import Order, Shop

REFUSAL = "Please never send us a password."
RULES = "Never promise a delivery date."


@exercise("myth-loud-or-quiet", "predict", PREDICTIONS)
async def loud_or_quiet(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("works", "ignored", "raises"))

    async def result(attributes: dict[str, float] | None = None, **fields: Any) -> str:
        try:
            clerk = Agent(name="Clerk", **fields)
        except TypeError:
            return "raises"
        vars(clerk).update(attributes or {})
        _, (sent,) = await kit.play(clerk, "Hi", "Hello.")
        return "works" if sent.model_settings.temperature == 0.2 else "ignored"

    misspelt: dict[str, Any] = {"temp": 0.2}
    about_dicts = Hint(
        "settings-dict", "Read what _coerce_model_settings does with a dict and its keys."
    )
    kit.expect_predictions(
        answer,
        {
            "Agent(..., temperature=0.2)": (
                await result(temperature=0.2),
                Hint("not-a-field", "Agent is a plain dataclass. Is that one of its fields?"),
            ),
            "clerk.temperature = 0.2": (
                await result({"temperature": 0.2}),
                Hint("stray-attribute", "The lesson tried the same thing with max_turns."),
            ),
            "Agent(..., model_settings={'temperature': 0.2})": (
                await result(model_settings={"temperature": 0.2}),
                about_dicts,
            ),
            "Agent(..., model_settings={'temp': 0.2})": (
                await result(model_settings=misspelt),
                about_dicts,
            ),
            "Agent(..., model_settings=ModelSettings(temp=0.2))": (
                await result(model_settings=ModelSettings(**misspelt)),
                Hint(
                    "dropped-keyword", "The lesson tried the same thing with max_completion_tokens."
                ),
            ),
        },
    )


@exercise("myth-whose-name", "predict", PREDICTIONS, seconds=15)
async def whose_name(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("sdk", "assistants", "invented"))
    nowhere = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(404)))
    client = openai.OpenAI(base_url="https://models.invalid", api_key="none", http_client=nowhere)

    def home(name: str) -> tuple[str, Hint]:
        path = name.removeprefix("client.")
        root, found = (agents, "sdk") if path == name else (client, "assistants")
        hint = Hint("follow-the-dots", "Look through dir({owner}).", owner=name.rpartition(".")[0])
        try:
            with warnings.catch_warnings(action="ignore"):
                attrgetter(path)(root)
        except AttributeError:
            return "invented", hint
        return found, hint

    names = [
        "Runner.run_streamed",
        "Runner.submit_tool_outputs",
        "client.beta.threads.runs.create_and_poll",
        "client.beta.threads.add_message",
        "RunState.approve",
        "Agent.run",
    ]
    kit.expect_predictions(answer, {name: home(name) for name in names})


@exercise("myth-find-the-decider", "find", NAME)
async def find_the_decider(answer: object) -> None:
    kit.trying(tr("watched a run of an agent whose handoff has an is_enabled function"))
    to_manager = handoff(Agent(name="Manager"), is_enabled=lambda ctx, agent: True)
    with watch() as run:
        await kit.play(Agent(name="Clerk", handoffs=[to_manager]), "Hi", "Hello.")
    kit.expect_function(
        answer,
        run,
        ["get_handoffs"],
        expected=tr("the function that returns an agent's enabled handoffs"),
        hint=Hint(
            "preparation-module",
            'Look through run.functions("agents.run_internal.turn_preparation").',
        ),
    )


@exercise("myth-tutorial-desk", "repair", function_of("message", "session", "model"))
async def tutorial_desk(answer: Any) -> None:
    with closing(SQLiteSession("ada")) as session:
        await _hands_over_and_remembers(answer, session)
    with closing(SQLiteSession("ben")) as session:
        kit.trying(tr("a message with a password in it"))
        kit.expect_equal(
            await _ask(answer, "My password is hunter2.", session, kit.script("Thank you.")),
            REFUSAL,
            says=phrase("the function returns {value}"),
            hint=Hint(
                "guardrail-missing",
                "The guardrail must be on the first agent, in the field for its kind.",
            ),
        )
    with closing(SQLiteSession("chen")) as session:
        kit.trying(tr("a model that never gives an answer"))
        model = kit.script(*(kit.calls("look_up_order", order_id="A-1001") for _ in range(11)))
        with suppress(MaxTurnsExceeded):
            returned = await _ask(answer, "Hi", session, model)
            kit.fail(
                expected="MaxTurnsExceeded",
                got=tr("the function returned {value!r}", value=returned),
                hint=Hint("limit-swallowed", "Let that error reach the caller."),
            )
        kit.expect_equal(
            len(model.calls),
            4,
            says=phrase("the number of model calls is {value}"),
            hint=Hint("turn-limit", "Whose setting is the turn limit: the agent's or the run's?"),
        )


async def _ask(answer: Any, message: str, session: SQLiteSession, model: ScriptedModel) -> Any:
    try:
        return await kit.settled(answer(message, session, model))
    except (TypeError, AttributeError) as error:
        if not any(sign in str(error) for sign in ("unexpected keyword", "has no attribute")):
            raise
        kit.fail(
            expected=tr("every name exists in the SDK"),
            got=f"{type(error).__name__}: {error}",
            hint=Hint(
                "invented-name",
                "Find what the SDK calls this, and where it goes. Deleting it will not mend it.",
            ),
        )


async def _hands_over_and_remembers(answer: Any, session: SQLiteSession) -> None:
    kit.trying(tr("a first message, which Triage answers"))
    model = kit.script("Hello, Ada.", kit.calls("transfer_to_after_sales"), "I can refund it.")
    kit.expect_equal(
        await _ask(answer, "I am Ada.", session, model),
        "Hello, Ada.",
        says=phrase("the function returns {value}"),
        hint=Hint("not-final-output", "Return the run's final output."),
    )
    kit.expect_equal(
        kit.offered(model.calls[0]),
        ["look_up_order", "transfer_to_after_sales"],
        says=phrase("Triage's model is offered {value}"),
        hint=Hint(
            "other-offer", "Triage keeps its tool, and the agent that hands over lists its targets."
        ),
    )
    kit.trying(tr("a second message in that session, which Triage hands over"))
    await _ask(answer, "My kettle leaks.", session, model)
    kit.expect(
        "I am Ada." in str(model.calls[1].input) and "leaks" in str(await session.get_items()),
        expected=tr("the first message is sent again, and the second is saved in the session"),
        got=tr("the model was sent {items}", items=model.calls[1].input),
        hint=Hint("no-session", "The Runner needs the session itself."),
    )
    kit.expect_equal(
        [call.model_settings.max_tokens for call in model.calls],
        [256] * 3,
        says=phrase("the caps on Triage's two calls and on After Sales' are {value}"),
        hint=Hint(
            "token-cap",
            "ModelSettings drops a keyword that it does not know, and each agent has its own.",
        ),
    )


def _costing(tokens: int, step: Any) -> ModelStep:
    output = [assistant_message(step)] if isinstance(step, str) else step
    usage = Usage(requests=1, input_tokens=tokens, output_tokens=7, total_tokens=tokens + 7)
    return ModelStep(output=output, usage=usage)


def _said(call: ModelCall, *texts: str) -> list[int]:
    return [str(call.input).count(text) for text in texts]


class _Branch(Shop):
    """Differs from the notebook's shop, so that a tool which asks that one gives itself away."""

    def order(self, order_id: str) -> Order:
        return replace(super().order(order_id), status="delayed")


@exercise("myth-port-assistant", "build", function_of("model", "shop"))
async def port_assistant(make_chat: Any) -> None:
    look_up = kit.calls("look_up_order", order_id="A-1004")
    steps = [(100, look_up), (130, "Not yet."), (40, "Hello."), (200, "Welcome."), (250, "Bye.")]
    model = ScriptedModel([_costing(*step) for step in steps])
    kit.trying("make_chat(model, shop)")
    chat = make_chat(model, _Branch())
    kit.expect(
        callable(chat),
        expected=tr("a function"),
        got=repr(chat),
        hint=Hint("not-a-function", "Return `chat` itself."),
    )

    async def says(customer: str, text: str, expected: tuple[str, int]) -> ModelCall:
        kit.trying(f"chat({customer!r}, {text!r})")
        kit.expect_equal(
            await kit.settled(chat(customer, text)),
            expected,
            says=phrase("chat returns {value}"),
            hint=Hint(
                "other-result",
                "Return the final text, and the input tokens of all this run's model calls.",
            ),
        )
        return model.calls[-1]

    sent = await says("ben", "Has A-1004 left?", ("Not yet.", 230))
    kit.expect_equal(
        (sent.system_instructions, kit.tool_results(sent)),
        (RULES, ["delayed"]),
        says=phrase("the instructions and the tool's results are {value}"),
        hint=Hint(
            "rules-or-shop",
            "The agent needs RULES, and a tool that asks the shop that make_chat was given.",
        ),
    )
    sent = await says("ada", "Good morning.", ("Hello.", 40))
    kit.expect(
        _said(sent, "A-1004") == [0],
        expected=tr("nothing of Ben's is in Ada's request"),
        got=str(sent.input),
        hint=Hint("shared-history", "Each customer had a thread of their own."),
    )
    await says("ben", "Thank you.", ("Welcome.", 200))
    sent = await says("ben", "Goodbye.", ("Bye.", 250))
    history = ["Has A-1004 left?", "delayed", "Not yet.", "Thank you.", "Goodbye."]
    kit.expect(
        _said(sent, *history, "Good morning.") == [1, 1, 1, 1, 1, 0],
        expected=tr("Ben's request has each of {texts} once", texts=history),
        got=str(sent.input),
        hint=Hint(
            "history-wrong", "Keep each customer's whole history between calls, and send it once."
        ),
    )
    kit.expect_equal(
        [item.get("role") for item in sent.input if "Goodbye." in str(item.get("content"))],
        ["user"],
        says=phrase("the roles of the messages whose content is the new text are {value}"),
        hint=Hint("other-role", "The customer's text is a message from the user."),
    )


def _imitation(skips: Callable[[list[Any], Any], bool]) -> Any:
    """Runner.run, except that a tool is not run if `skips(its earlier arguments, these)`."""

    def forgetful(tool: Any) -> Any:
        earlier: list[Any] = []

        async def invoke(context: Any, text: str) -> Any:
            arguments = json.loads(text or "{}")
            skipped = skips(earlier, arguments)
            earlier.append(arguments)
            return "Already done." if skipped else await tool.on_invoke_tool(context, text)

        changed = copy.copy(tool)
        changed.on_invoke_tool = invoke
        return changed

    async def run(agent: Agent[Any], input: Any, **options: Any) -> Any:
        tools = [forgetful(tool) for tool in agent.tools]
        return await Runner.run(agent.clone(tools=tools), input, **options)

    return run


@exercise("myth-settle-it", "build", function_of("run"))
async def settle_it(holds: Any) -> None:
    repeat = Hint(
        "no-repeat",
        "Repeat a call under a new call_id, through `run`, and note when the tool's code runs.",
    )
    control = Hint(
        "no-control", "Too few runs is not enough. Check that a call with other arguments does run."
    )
    worlds = [
        (tr("your experiment on the real Runner.run"), Runner.run, False, repeat),
        (
            tr("your experiment on an SDK that does as claimed"),
            _imitation(lambda seen, new: new in seen),
            True,
            repeat,
        ),
        (
            tr("your experiment on an SDK that runs a tool only once"),
            _imitation(lambda seen, _: bool(seen)),
            False,
            control,
        ),
        (
            tr("your experiment on an SDK that runs no tools"),
            _imitation(lambda *_: True),
            False,
            control,
        ),
        (
            tr("your experiment on an SDK that runs only the first call and its repeats"),
            _imitation(lambda seen, new: bool(seen) and new != seen[0]),
            False,
            Hint(
                "only-counts",
                "Counting is not enough. Look at which arguments the tool was run with.",
            ),
        ),
    ]
    for description, run, truth, hint in worlds:
        kit.trying(description)
        kit.expect_equal(
            await kit.settled(holds(run)), truth, says=phrase("it returns {value}"), hint=hint
        )
