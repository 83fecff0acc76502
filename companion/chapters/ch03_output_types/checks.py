"""Checkers for chapter 03."""

import json
from dataclasses import dataclass
from enum import Enum
from itertools import product
from typing import Any

from agents import (
    Agent,
    AgentOutputSchema,
    ModelBehaviorError,
    RunConfig,
    RunContextWrapper,
    UserError,
    function_tool,
)
from agents.testing import ModelCall
from pydantic import BaseModel, RootModel

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of, instance_of
from companion.reading.recording import watch
from companion.schema import explain_schema
from companion.schema.nodes import target
from companion.views.describe import describe_item


class Line(BaseModel):
    sku: str
    count: int = 1


@exercise("output-envelope", "predict", PREDICTIONS)
async def envelope(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("bare", "wrapped", "refused"))

    def treatment(kind: Any) -> str:
        try:
            schema = AgentOutputSchema(kind).json_schema()
        except UserError:
            return "refused"
        return "wrapped" if "response" in schema["properties"] else "bare"

    cases = {
        "Line | None": (Line | None, "Is a union a subclass of BaseModel or of dict?"),
        "bool": (bool, "What must the top of a strict schema be?"),
        "set[int]": (set[int], "There are two gates, and this question is about the first."),
        "list[dict[str, Line]]": (
            list[dict[str, Line]],
            "The conversion goes inside lists. Can it close every object that it meets?",
        ),
        "RootModel[Line]": (
            RootModel[Line],
            "A RootModel is judged by its schema. Read source(AgentOutputSchema.__init__).",
        ),
    }
    kit.expect_predictions(answer, {k: (treatment(t), hint) for k, (t, hint) in cases.items()})


async def _parsed(agent: Agent[Any], reply: str, context: object = None) -> Any:
    """The final output, or None if the SDK refuses the reply."""
    try:
        result, _ = await kit.play(agent, "Hello", reply, context=context)
    except ModelBehaviorError:
        return None
    return result.final_output


@exercise("output-which-replies", "predict", PREDICTIONS)
async def which_replies(answer: dict[str, Any]) -> None:
    hints = {
        '{"sku": "MUG", "count": "2"}': "Read what validate_json passes to Pydantic as `strict`.",
        '{"sku": "MUG", "quantity": 2}': "The reply is checked against the class, not the schema.",
        '{"sku": "MUG", "count": null}': "A default is for a key that is missing. Is this one?",
        '{"sku": "MUG", "count": -2}': "What does the annotation rule out?",
        '{"response": {"sku": "MUG", "count": 2}}': "Does a BaseModel get an envelope?",
    }
    clerk: Agent[None] = Agent(name="Clerk", output_type=Line)
    lines = {reply: await _parsed(clerk, reply) for reply in hints}
    kit.expect_predictions(
        answer, {r: (line.count if line else "error", hints[r]) for r, line in lines.items()}
    )


@exercise("output-find-fallback", "find", NAME)
async def find_fallback(answer: object) -> None:
    kit.trying("watched a run in which a handler supplies the final output")
    clerk: Agent[None] = Agent(name="Clerk", output_type=Line)
    with watch() as ordinary:
        await kit.play(clerk, "A mug, please.", '{"sku": "MUG"}')
    with watch() as run:
        handlers = {"invalid_final_output": lambda _: Line(sku="MUG")}
        await kit.play(clerk, "A mug, please.", "Certainly.", error_handlers=handlers)
    validate = AgentOutputSchema.validate_json
    kit.expect_function(
        answer,
        run,
        set(run.callers(validate)) - set(ordinary.callers(validate)),
        expected="the function that passes the handler's value to the schema",
        hint="Ask for the callers of AgentOutputSchema.validate_json, with a handler and without.",
    )


def _expect_strict(output_type: Any) -> None:
    report = explain_schema(output_type)
    kit.expect(
        report.strict,
        expected="a strict schema",
        got="a schema that is not strict" if report.schemas.sent else "plain text",
        hint="Give the agent your type as its output_type, and leave strictness on.",
    )
    for problem in report.problems:
        kit.expect(
            problem.level == "warning",
            expected="a type that both the SDK and the API accept",
            got=f"{problem.field or 'the whole type'}: {problem.reason}",
            hint="Pass your type to explain_schema, which suggests a fix for each field.",
        )


async def _expect_verdict(
    agent: Agent[Any], reply: dict[str, Any], parses: bool, hint: str, context: object = None
) -> Any:
    kit.trying(f"the reply {json.dumps(reply)}")
    output = await _parsed(agent, json.dumps(reply), context)
    words = {True: "it parses", False: "it is refused"}
    kit.expect(
        (output is not None) == parses, expected=words[parses], got=words[not parses], hint=hint
    )
    return output


@exercise("output-remodel", "repair", instance_of(type, "the class Return"))
async def remodel(answer: type) -> None:
    kit.trying("explain_schema(Return)")
    _expect_strict(answer)
    clerk: Agent[None] = Agent(name="Clerk", output_type=answer)
    mug, kettle = {"sku": "MUG", "cents": 1200}, {"sku": "KETTLE", "cents": 1200}
    days = {"earliest": "2030-01-07", "latest": "2030-01-09"}
    good = {"refunds": [mug], "reasons": ["damaged", "late"], "pickup": days}
    sound: list[dict[str, Any]] = [
        {},
        {"pickup": None, "reasons": ["unwanted"]},
        {"refunds": [mug, kettle, {"sku": "GRINDER", "cents": 1}]},
        {"refunds": [], "reasons": []},
    ]
    lax = clerk.clone(output_type=AgentOutputSchema(answer, strict_json_schema=False))
    for change in sound:
        hint = "This reply keeps every promise. Use the task's names, and forbid no more than that."
        if await _parsed(lax, json.dumps(good | change)) is not None:
            hint = (
                "It parses only with strictness off. Once a validator has seen the raw reply, "
                'strict Pydantic no longer reads a string as a date. Validate with mode="after".'
            )
        await _expect_verdict(clerk, good | change, True, hint)
    amounts, dates = "Keep the old type of the amounts.", "`pickup` has two dates, or is null."
    broken: list[tuple[dict[str, Any], str]] = [
        ({"refunds": [mug | {"cents": 0}]}, amounts),
        ({"refunds": [mug | {"cents": 12.5}]}, amounts),
        ({"refunds": [mug | {"cents": None}]}, amounts),
        ({"refunds": [{"cents": 1200}]}, "Each refund names its product."),
        ({"reasons": ["bored"]}, "Keep the old type of the reasons."),
        *(({"pickup": days | {key: day}}, dates) for key in days for day in ("soon", None)),
        ({"refunds": [mug, kettle, mug | {"cents": 5}]}, "A dict could not hold one key twice."),
        ({"reasons": ["late", "damaged", "late"]}, "A set could not hold one value twice."),
    ]
    for change, hint in broken:
        await _expect_verdict(clerk, good | change, False, hint)


@dataclass(frozen=True)
class Review:
    audience: str
    strictness: str


_LINES = {
    "engineer": "Name the systems that are affected.",
    "manager": "Speak of cost and customers, without jargon.",
    "lenient": "Raise only what would stop the work.",
    "strict": "Treat anything untested as a risk.",
}


def _analysis(risk: str, actions: int) -> dict[str, Any]:
    steps = [f"Step {number}" for number in range(actions)]
    return {"summary": "Move refunds.", "risk_level": risk, "next_actions": steps}


@exercise("output-task-analysis", "build", function_of())
async def task_analysis(make_analyst: Any) -> None:
    kit.trying("make_analyst(), then looked at its output type")
    analyst = make_analyst()
    kit.expect_instance(analyst, Agent, what="what make_analyst returns")
    _expect_strict(analyst.output_type)
    _expect_limits_in(explain_schema(analyst.output_type).schemas.sent or {})
    review = Review("engineer", "strict")
    for risk, actions in [("low", 1), ("medium", 1), ("high", 2), ("high", 5)]:
        reply = _analysis(risk, actions)
        output = await _expect_verdict(analyst, reply, True, "This reply keeps every rule.", review)
        values = {name: getattr(output, name, None) for name in reply}
        kit.expect_equal(
            {name: each.value if isinstance(each, Enum) else each for name, each in values.items()},
            reply,
            what="the output's attributes are",
            hint="The output must have the reply's values as attributes. A dict has only keys.",
        )
    hint = "A rule that relates two fields needs a validator."
    await _expect_verdict(analyst, _analysis("high", 1), False, hint, review)
    for name in _analysis("low", 1):
        partial = {key: value for key, value in _analysis("low", 1).items() if key != name}
        await _expect_verdict(analyst, partial, False, "A default makes a field optional.", review)
    for chosen in product(("engineer", "manager"), ("lenient", "strict")):
        kit.trying(f"ran the analyst with Review{chosen}")
        text = json.dumps(_analysis("low", 1))
        _, (call,) = await kit.play(analyst, "Move refunds.", text, context=Review(*chosen))
        kit.expect_equal(
            [key for key, line in _LINES.items() if line in str(call.system_instructions)],
            list(chosen),
            what="the instructions have the lines for",
            hint="Instructions that depend on the context are a function. Read both its fields.",
        )


def _expect_limits_in(schema: dict[str, Any]) -> None:
    fields = {name: target(node, schema) or node for name, node in schema["properties"].items()}
    kit.expect_equal(
        sorted(fields),
        ["next_actions", "risk_level", "summary"],
        what="the keys that the model is asked for are",
        hint="Use the task's three names, in a kind of class that gets no envelope.",
    )
    actions = fields["next_actions"]
    limits = {
        "the type of summary is": (fields["summary"].get("type"), "string"),
        "the risk levels are": (
            sorted(fields["risk_level"].get("enum", [])),
            ["high", "low", "medium"],
        ),
        "the type of an action is": (actions.get("items", {}).get("type"), "string"),
        "minItems and maxItems are": ([actions.get("minItems"), actions.get("maxItems")], [1, 5]),
    }
    for what, (got, expected) in limits.items():
        hint = "The model sees annotations and Field's limits. It never sees a validator."
        kit.expect_equal(got, expected, what=f"in the schema, {what}", hint=hint)


_GOOD, _BAD = '{"sku": "MUG", "count": 1}', "All done!"


async def _run_typed(run_typed: Any, *steps: Any) -> tuple[object, list[ModelCall]]:
    """What it returns or the name of what it raises, and the requests that were made."""

    @function_tool
    def refund(ctx: RunContextWrapper[str]) -> str:
        return f"Refunded {ctx.context}."

    after_sales: Agent[str] = Agent(
        name="After Sales",
        instructions=lambda ctx, _: f"Report on {ctx.context}.",
        tools=[refund],
        output_type=Line,
    )
    triage: Agent[str] = Agent(name="Triage", handoffs=[after_sales])
    model = kit.script(kit.calls("transfer_to_after_sales"), *steps)
    try:
        output = await kit.settled(run_typed(triage, "Refund me.", "ada", RunConfig(model=model)))
    except ModelBehaviorError:
        output = "ModelBehaviorError"
    except UserError as error:
        if "redacted" not in str(error):
            raise
        kit.fail(
            expected="a final output, or ModelBehaviorError",
            got=f"UserError: {error}",
            hint="The SDK hides whatever a handler raises. Do the risky part outside the handler.",
        )
    return output, list(model.calls[1:])


@exercise("output-second-chance", "build", function_of("agent", "message", "context", "config"))
async def second_chance(run_typed: Any) -> None:
    line, raised = Line(sku="MUG"), "ModelBehaviorError"
    cases: dict[str, tuple[list[Any], object, str]] = {
        "replies well": ([_GOOD], line, "Return the final output, and retry only a failure."),
        "refunds, replies badly, then well": (
            [kit.calls("refund"), _BAD, _GOOD],
            line,
            "Ask the agent that gave the bad reply, and return the final output that it gives.",
        ),
        "replies badly twice": ([_BAD, _BAD], raised, "There is one retry. Let its error out."),
        "calls a tool that does not exist": (
            [kit.calls("teleport")],
            raised,
            "Not every ModelBehaviorError is a bad final output. What is called only for that?",
        ),
    }
    requests = {}
    for case, (steps, expected, hint) in cases.items():
        kit.trying(f"triage hands over to After Sales, whose model {case}")
        output, requests[case] = await _run_typed(run_typed, *steps, _GOOD)
        kit.expect_equal(output, expected, what="the outcome is", hint=hint)
        kit.expect_equal(
            len(requests[case]), len(steps), what="calls after the handoff:", hint=hint
        )
        kit.expect_equal(
            {call.system_instructions for call in requests[case]},
            {"Report on ada."},
            what="the instructions after the handoff are",
            hint="Every run needs the context, and the retry goes to the agent that was speaking.",
        )
    kit.trying("After Sales refunds and replies badly; then looked at the second attempt")
    _, failed, retry = requests["refunds, replies badly, then well"]
    kit.expect_equal(
        [describe_item(item) for item in retry.input],
        [
            *map(describe_item, failed.input),
            f"assistant: {_BAD}",
            "user: That did not fit the schema. Reply with the JSON alone.",
        ],
        what="the model is sent",
        hint='Send all that has happened, then TRY_AGAIN. Read source("RunErrorData").',
    )
    kit.expect_equal(
        describe_item(failed.input[0]),
        "user: Refund me.",
        what="the history starts with",
        hint="The first run's input is the message.",
    )
