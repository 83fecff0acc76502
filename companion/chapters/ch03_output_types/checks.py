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
from companion.render.messages import Hint, phrase, tr
from companion.schema import explain_schema
from companion.schema.nodes import target
from companion.views.describe import describe_item

_REFUSED = object()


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
        "Line | None": (
            Line | None,
            Hint("union", "Is a union a subclass of BaseModel or of dict?"),
        ),
        "bool": (bool, Hint("top-level", "What must the top of a strict schema be?")),
        "set[int]": (
            set[int],
            Hint(
                "sdk-or-api", "The SDK and the API refuse different things. This is about the SDK."
            ),
        ),
        "list[dict[str, Line]]": (
            list[dict[str, Line]],
            Hint(
                "nested-dict",
                "The conversion goes inside lists. Can it close every object that it meets?",
            ),
        ),
        "RootModel[Line]": (
            RootModel[Line],
            Hint("root-model", "For a RootModel, read source(AgentOutputSchema.__init__)."),
        ),
    }
    kit.expect_predictions(answer, {k: (treatment(t), hint) for k, (t, hint) in cases.items()})


async def _parsed(agent: Agent[Any], reply: str, context: object = None) -> Any:
    """The final output, or `_REFUSED` if the SDK refuses the reply."""
    try:
        result, _ = await kit.play(agent, "Hello", reply, context=context)
    except ModelBehaviorError:
        return _REFUSED
    return result.final_output


@exercise("output-which-replies", "predict", PREDICTIONS)
async def which_replies(answer: dict[str, Any]) -> None:
    hints = {
        '{"sku": "MUG", "count": "2"}': Hint(
            "no-conversion", "Read what validate_json passes to Pydantic as `strict`."
        ),
        '{"sku": "MUG", "quantity": 2}': Hint(
            "class-not-schema", "The reply is checked against the class, not the schema."
        ),
        '{"sku": "MUG", "count": null}': Hint(
            "null-or-missing", "A default is for a key that is missing. Is this one?"
        ),
        '{"sku": "MUG", "count": -2}': Hint("no-bounds", "What does the annotation rule out?"),
        '{"response": {"sku": "MUG", "count": 2}}': Hint(
            "needless-envelope", "Does a BaseModel get an envelope?"
        ),
    }
    clerk: Agent[None] = Agent(name="Clerk", output_type=Line)
    lines = {reply: await _parsed(clerk, reply) for reply in hints}
    kit.expect_predictions(
        answer,
        {r: ("error" if line is _REFUSED else line.count, hints[r]) for r, line in lines.items()},
    )


@exercise("output-find-fallback", "find", NAME)
async def find_fallback(answer: object) -> None:
    kit.trying(tr("watched a run in which a handler supplies the final output"))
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
        expected=tr("the function that passes the handler's value to the schema"),
        hint=Hint(
            "compare-callers",
            "Compare the callers of validate_json in runs with a handler and without.",
        ),
    )


def _expect_strict(output_type: Any) -> None:
    report = explain_schema(output_type)
    kit.expect(
        report.strict,
        expected=tr("a strict schema"),
        got=tr("a schema that is not strict") if report.schemas.sent else tr("plain text"),
        hint=Hint(
            "not-strict", "Give the agent your type as its output_type, and leave strictness on."
        ),
    )
    for problem in report.problems:
        kit.expect(
            problem.level == "warning",
            expected=tr("a type that both the SDK and the API accept"),
            got=f"{problem.field}: {problem.reason}" if problem.field else problem.reason,
            hint=Hint(
                "refused-type",
                "Pass your type to explain_schema, which suggests a fix for each field.",
            ),
        )


async def _expect_verdict(
    agent: Agent[Any], reply: dict[str, Any], parses: bool, hint: Hint, context: object = None
) -> Any:
    kit.trying(tr("the reply {reply}", reply=json.dumps(reply)))
    output = await _parsed(agent, json.dumps(reply), context)
    kit.expect(
        output is not None,
        expected=tr("it is parsed to an instance of your class"),
        got=tr("it is parsed to None"),
        hint=Hint(
            "validator-returns-none",
            "What a validator returns becomes the result. Is a `return self` missing?",
        ),
    )
    words = {True: tr("it parses"), False: tr("it is refused")}
    kit.expect(
        (output is not _REFUSED) == parses, expected=words[parses], got=words[not parses], hint=hint
    )
    return output


@exercise("output-remodel", "repair", instance_of(type, phrase("the class Return")))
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
        hint = Hint(
            "too-narrow",
            "This reply keeps every promise. Use the task's names, and forbid no more than that.",
        )
        if await _parsed(lax, json.dumps(good | change)) is not _REFUSED:
            hint = Hint(
                "before-validator",
                "It parses only with strictness off. Once a validator has seen the raw reply, "
                'strict Pydantic no longer reads a string as a date. Validate with mode="after".',
            )
        await _expect_verdict(clerk, good | change, True, hint)
    amounts = Hint("amounts", "Keep the old type of the amounts.")
    dates = Hint("dates", "`pickup` has two dates, or is null.")
    broken: list[tuple[dict[str, Any], Hint]] = [
        ({"refunds": [mug | {"cents": 0}]}, amounts),
        ({"refunds": [mug | {"cents": 12.5}]}, amounts),
        ({"refunds": [mug | {"cents": None}]}, amounts),
        ({"refunds": [{"cents": 1200}]}, Hint("no-sku", "Each refund names its product.")),
        ({"reasons": ["bored"]}, Hint("reasons", "Keep the old type of the reasons.")),
        *(({"pickup": days | {key: day}}, dates) for key in days for day in ("soon", None)),
        (
            {"refunds": [mug, kettle, mug | {"cents": 5}]},
            Hint("repeated-product", "A dict could not hold one key twice."),
        ),
        (
            {"reasons": ["late", "damaged", "late"]},
            Hint("repeated-reason", "A set could not hold one value twice."),
        ),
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
    kit.trying(tr("make_analyst(), then looked at its output type"))
    analyst = make_analyst()
    kit.expect_instance(analyst, Agent, returned_by="make_analyst")
    _expect_strict(analyst.output_type)
    _expect_limits_in(explain_schema(analyst.output_type).schemas.sent or {})
    review = Review("engineer", "strict")
    for risk, actions in [("low", 1), ("medium", 1), ("high", 2), ("high", 5)]:
        reply = _analysis(risk, actions)
        output = await _expect_verdict(
            analyst,
            reply,
            True,
            Hint("refuses-good-analysis", "This reply keeps every rule."),
            review,
        )
        values = {name: getattr(output, name, None) for name in reply}
        kit.expect_equal(
            {name: each.value if isinstance(each, Enum) else each for name, each in values.items()},
            reply,
            says=phrase("the output's attributes are {value}"),
            hint=Hint(
                "no-attributes",
                "The output must have the reply's values as attributes. A dict has only keys.",
            ),
        )
    hint = Hint("no-validator", "A rule that relates two fields needs a validator.")
    await _expect_verdict(analyst, _analysis("high", 1), False, hint, review)
    for name in _analysis("low", 1):
        partial = {key: value for key, value in _analysis("low", 1).items() if key != name}
        await _expect_verdict(
            analyst,
            partial,
            False,
            Hint("has-default", "A default makes a field optional."),
            review,
        )
    for chosen in product(("engineer", "manager"), ("lenient", "strict")):
        kit.trying(tr("ran the analyst with {context}", context=Review(*chosen)))
        text = json.dumps(_analysis("low", 1))
        _, (call,) = await kit.play(analyst, "Move refunds.", text, context=Review(*chosen))
        kit.expect_equal(
            [key for key, line in _LINES.items() if line in str(call.system_instructions)],
            list(chosen),
            says=phrase("the instructions have the lines for {value}"),
            hint=Hint(
                "fixed-instructions",
                "Instructions that depend on the context are a function. Read both its fields.",
            ),
        )


def _expect_limits_in(schema: dict[str, Any]) -> None:
    fields = {name: target(node, schema) or node for name, node in schema["properties"].items()}
    kit.expect_equal(
        sorted(fields),
        ["next_actions", "risk_level", "summary"],
        says=phrase("the keys that the model is asked for are {value}"),
        hint=Hint(
            "other-keys", "Use the task's three names, in a kind of class that gets no envelope."
        ),
    )
    actions = fields["next_actions"]
    limits = {
        "summary.type": (fields["summary"].get("type"), "string"),
        "risk_level.enum": (
            sorted(fields["risk_level"].get("enum", [])),
            ["high", "low", "medium"],
        ),
        "next_actions.items.type": (actions.get("items", {}).get("type"), "string"),
        "next_actions.minItems": (actions.get("minItems"), 1),
        "next_actions.maxItems": (actions.get("maxItems"), 5),
    }
    for keyword, (got, expected) in limits.items():
        kit.expect_equal(
            got,
            expected,
            says=phrase("in the schema, {keyword} is {value}", keyword=keyword),
            hint=Hint(
                "limit-not-in-schema",
                "The model sees annotations and Field's limits. It never sees a validator.",
            ),
        )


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
            expected=tr("a final output, or ModelBehaviorError"),
            got=f"UserError: {error}",
            hint=Hint(
                "raised-in-handler",
                "The SDK hides whatever a handler raises. Do the risky part outside the handler.",
            ),
        )
    return output, list(model.calls[1:])


@exercise("output-second-chance", "build", function_of("agent", "message", "context", "config"))
async def second_chance(run_typed: Any) -> None:
    line, raised = Line(sku="MUG"), "ModelBehaviorError"
    mended = tr("after a handoff, After Sales refunds, replies badly, and then replies well")
    cases: dict[str, tuple[list[Any], object, Hint]] = {
        tr("after a handoff, After Sales replies well"): (
            [_GOOD],
            line,
            Hint("not-final-output", "Return the final output, and retry only a failure."),
        ),
        mended: (
            [kit.calls("refund"), _BAD, _GOOD],
            line,
            Hint(
                "no-retry",
                "Ask the agent that gave the bad reply, and return the final output that it gives.",
            ),
        ),
        tr("after a handoff, After Sales replies badly twice"): (
            [_BAD, _BAD],
            raised,
            Hint("retries-again", "There is one retry. Let its error out."),
        ),
        tr("after a handoff, After Sales calls a tool that does not exist"): (
            [kit.calls("teleport")],
            raised,
            Hint(
                "retries-everything",
                "Not every ModelBehaviorError is a bad final output. What is called only for that?",
            ),
        ),
    }
    requests = {}
    for case, (steps, expected, hint) in cases.items():
        kit.trying(case)
        output, requests[case] = await _run_typed(run_typed, *steps, _GOOD)
        kit.expect_equal(output, expected, says=phrase("the outcome is {value}"), hint=hint)
        kit.expect_equal(
            len(requests[case]),
            len(steps),
            says=phrase("the number of model calls after the handoff is {value}"),
            hint=hint,
        )
        kit.expect_equal(
            {call.system_instructions for call in requests[case]},
            {"Report on ada."},
            says=phrase("the instructions after the handoff are {value}"),
            hint=Hint(
                "context-or-agent",
                "Every run needs the context, and the retry goes to the agent that was speaking.",
            ),
        )
    kit.trying(tr("After Sales refunds and replies badly; then looked at the second attempt"))
    _, failed, retry = requests[mended]
    kit.expect_equal(
        [describe_item(item) for item in retry.input],
        [
            *map(describe_item, failed.input),
            f"assistant: {_BAD}",
            "user: That did not fit the schema. Reply with the JSON alone.",
        ],
        says=phrase("the model is sent {value}"),
        hint=Hint(
            "lost-history",
            'Send all that has happened, then TRY_AGAIN. Read source("RunErrorData").',
        ),
    )
    kit.expect_equal(
        describe_item(failed.input[0]),
        "user: Refund me.",
        says=phrase("the history starts with {value}"),
        hint=Hint("lost-message", "The first run's input is the message."),
    )
