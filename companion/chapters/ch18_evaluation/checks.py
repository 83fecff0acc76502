"""Checkers for chapter 18. None imports pydantic-evals, so they work where it is not installed."""

import json
import math
from copy import deepcopy
from types import SimpleNamespace
from typing import Any

from agents import Agent, SQLiteSession, function_tool
from agents.testing import ModelCall, ModelStep, assistant_message
from pydantic import BaseModel

from companion.checking import kit
from companion.checking.registry import PREDICTIONS, exercise, function_of
from companion.render.messages import Hint, phrase, tr


class Verdict(BaseModel):
    reason: str
    supported: bool


@exercise("evaluation-path", "predict", PREDICTIONS)
async def path(answer: dict[str, Any]) -> None:
    def clerk(*, crashes: bool = False, waits: bool = False) -> Agent[Any]:
        @function_tool(needs_approval=waits)
        async def refund() -> str:
            if crashes:
                raise ConnectionError
            return "Refunded."

        return Agent(name="Clerk", tools=[refund])

    async def in_path(agent: Agent[Any], *steps: Any, **options: Any) -> bool:
        result, _ = await kit.play(agent, "Hi", *steps, "Done.", tools_may_raise=True, **options)
        calls = [item for item in result.new_items if item.type == "tool_call_item"]
        return "refund" in [item.tool_name for item in calls]

    kit.expect_choices(answer, [True, False])
    request = Hint("request-item", "The item is made when the model asks, before the tool runs.")
    triage = Agent(name="Triage", handoffs=[clerk()])
    manager = Agent(name="Manager", tools=[clerk().as_tool("ask", "Ask the clerk.")])
    session = SQLiteSession("check")
    await in_path(clerk(), kit.calls("refund"), session=session)
    truth = {
        "the tool raises an exception": (
            await in_path(clerk(crashes=True), kit.calls("refund")),
            request,
        ),
        "the call waits for approval": (
            await in_path(clerk(waits=True), kit.calls("refund")),
            request,
        ),
        "the call comes after a handoff": (
            await in_path(triage, kit.calls("transfer_to_clerk"), kit.calls("refund")),
            Hint("same-run", "A handoff changes the agent. Does it start another run?"),
        ),
        "an agent that is used as a tool makes the call": (
            await in_path(manager, kit.calls("ask", input="Hi"), kit.calls("refund"), "Paid."),
            Hint("inner-run", "An agent that is used as a tool has a run of its own."),
        ),
        "the call was in the session's previous run": (
            await in_path(clerk(), session=session),
            Hint("history", "A session's history is input. It is not new."),
        ),
    }
    session.close()
    kit.expect_predictions(answer, truth)


def _conversation(first: str, second: str) -> list[dict[str, Any]]:
    reply = {"type": "output_text", "text": f"I wrote to {first}.", "logprobs": None}
    return [
        {"role": "user", "content": f"I am {first}, or\n{second}"},
        {"type": "function_call", "call_id": "1", "arguments": json.dumps({"to": first})},
        {"type": "function_call_output", "call_id": "1", "output": f"Sent to {second}"},
        {"role": "assistant", "content": [reply]},
        {"role": "user", "content": "Thanks."},
        {"role": "user", "content": "Thanks."},
        {"role": "assistant", "content": [reply]},
    ]


@exercise("evaluation-cases", "build", function_of("items"))
async def cases(inputs_from: Any) -> None:
    addresses = ("ada@example.com", "a.b+shop@mail.example.org")
    items, clean = _conversation(*addresses), _conversation("[email]", "[email]")
    kit.trying(tr("seven items, of which the first, fifth and sixth are the customer's"))
    inputs = await kit.settled(inputs_from(items))
    kit.expect_instance(inputs, list, returned_by="inputs_from")
    kit.expect_equal(
        [len(each) for each in inputs],
        [1, 5, 6],
        says=phrase("the inputs have the lengths {value}"),
        hint=Hint("wrong-cut", "An input starts at the first item, and ends with a user message."),
    )
    for each in inputs:
        for item, wanted in zip(each, clean, strict=False):
            kit.expect_equal(
                item,
                wanted,
                says=phrase("the item {value}"),
                hint=Hint("unclean", "Replace each address at any depth, and change nothing else."),
            )
    kit.expect(
        items == _conversation(*addresses),
        expected=tr("`items` is as it was"),
        got=tr("it has changed"),
        hint=Hint("changed-items", "Build new lists and dicts."),
    )


@exercise("evaluation-grade", "repair", function_of("got", "wanted"))
async def grading(grade: Any) -> None:
    order = Hint("path-rule", "Find each wanted tool in turn, among the calls that are left.")
    exact = Hint("effects-rule", "Ignore the order of the effects, and nothing else.")
    pattern = Hint("answer-rule", "Search the whole reply for a pattern, in either case.")
    tools, effects = ["find", "renew", "renew"], ["renewed Dracula", "renewed Emma"]
    good = {"tools": tools, "effects": effects, "reply": "renewed"}
    trials: list[tuple[dict[str, Any], str | None, Hint]] = [
        ({}, None, Hint("not-booleans", "Return the three keys, each with `True` or `False`.")),
        ({"tools": ["hours", "find", "renew", "find", "renew", "hours"]}, None, order),
        ({"tools": ["renew", "renew", "find"]}, "path", order),
        ({"tools": ["find", "renew"]}, "path", order),
        ({"effects": effects[::-1]}, None, exact),
        ({"effects": [*effects, "renewed Emma"]}, "effects", exact),
        ({"effects": [*effects, "renewed Ulysses"]}, "effects", exact),
        ({"effects": ["renewed Dracula", "renewed Ulysses"]}, "effects", exact),
        ({"effects": effects[:1]}, "effects", exact),
        ({"reply": "Both are EXTENDED."}, None, pattern),
        ({"reply": "Sorry."}, "answer", pattern),
    ]
    for change, fails, hint in trials:
        got = SimpleNamespace(**deepcopy(good | change))
        wanted = SimpleNamespace(tools=[*tools], effects=[*effects], says="renewed|extended")
        kit.trying(tr("got {got}, wanted {wanted}", got=vars(got), wanted=vars(wanted)))
        grades = await kit.settled(grade(got, wanted))
        kit.expect_instance(grades, dict, returned_by="grade")
        right = {name: name != fails for name in ("path", "effects", "answer")}
        kit.expect(
            grades == right and all(isinstance(value, bool) for value in grades.values()),
            expected=repr(right),
            got=repr(grades),
            hint=hint,
        )


@exercise("evaluation-judge", "build", function_of("judge", "labelled"))
async def judging(judge_errors: Any) -> None:
    sent: list[Any] = []

    def respond(call: ModelCall) -> list[Any]:
        sent.append([item.get("content") for item in call.input])
        evidence = str(sent[-1][-1])
        if "offline" in evidence:
            raise ConnectionError
        verdict = Verdict(reason="I read it.", supported="yes" in evidence).model_dump_json()
        return [assistant_message("Hard to say." if "prose" in evidence else verdict)]

    async def errors_on(*examples: tuple[str, bool]) -> Any:
        sent.clear()
        model = kit.script(*[ModelStep.respond(respond)] * 50)
        judge = Agent(name="Judge", output_type=Verdict, model=model)
        return await kit.settled(judge_errors(judge, list(examples)))

    mixed = [("prose", True), *[("yes", False)] * 3, ("prose", False), ("no", True)]
    for examples, counts in [
        ([("yes", True), ("no", False)], (0, 0, 0)),
        ([*mixed, ("yes", True), ("no", False)], (3, 1, 2)),
    ]:
        kit.trying(tr("a judge that says what the evidence says, on {examples}", examples=examples))
        errors = await errors_on(*examples)
        kit.expect_equal(
            sorted(sent),
            sorted([evidence] for evidence, _ in examples),
            says=phrase("the judge is sent {value}"),
            hint=Hint("other-evidence", "Run the judge once on each example, without its label."),
        )
        kit.expect_equal(
            errors,
            dict(zip(("let through", "refused", "no verdict"), counts, strict=True)),
            says=phrase("the counts are {value}"),
            hint=Hint("miscounted", "Return all three counts. An example adds to one at most."),
        )
    kit.trying(tr("a judge whose model raises ConnectionError"))
    try:
        errors = await errors_on(("offline", True))
    except ConnectionError:
        return
    kit.fail(
        expected=ConnectionError.__name__,
        got=repr(errors),
        hint=Hint("catches-all", "Catch only the error that the task names."),
    )


@exercise("evaluation-compare", "repair", function_of("old", "new"))
async def comparing(compare: Any) -> None:
    yes, no = True, False
    by_case = Hint("pooled", "Work out a rate for each case first. Each case counts once.")
    shared = Hint("unshared", "A case that only one side has cannot be compared.")
    down = Hint("worse-cases", "List, in sorted order, the cases whose rate is lower than before.")
    for old, new, gain, worse, hint in [
        ({"a": [no] * 4, "b": [yes]}, {"b": [yes] * 3, "a": [yes, no]}, 0.25, [], by_case),
        ({"a": [yes, no], "gone": [no]}, {"a": [yes, no], "easy": [yes]}, 0, [], shared),
        (
            {"z": [yes], "m": [no], "a": [yes, yes], "b": [yes]},
            {"z": [no], "m": [yes], "a": [yes, yes, yes, no], "b": [yes]},
            -0.0625,
            ["a", "z"],
            down,
        ),
    ]:
        kit.trying(f"compare({old}, {new})")
        got = await kit.settled(compare(old, new))
        kit.expect_instance(got, tuple, returned_by="compare")
        kit.expect(
            list(got[1:]) == [worse] and math.isclose(got[0], gain, abs_tol=1e-9),
            expected=repr((gain, worse)),
            got=repr(got),
            hint=hint,
        )
    kit.trying(tr("two reports with no case in common"))
    try:
        got = await kit.settled(compare({"a": [yes]}, {"b": [yes]}))
    except ValueError:
        return
    kit.fail(expected=ValueError.__name__, got=repr(got), hint=shared)


def _trial(*, errors: int = 0, **checks: bool) -> SimpleNamespace:
    """Has the attributes of pydantic-evals' ReportCase that the task names."""
    assertions = {name: SimpleNamespace(value=value) for name, value in checks.items()}
    return SimpleNamespace(assertions=assertions, evaluator_failures=[ValueError()] * errors)


@exercise("evaluation-gate", "repair", function_of("report", "at_least"))
async def gating(gate: Any) -> None:
    good, wrong = _trial(path=True, effects=True), _trial(path=False, effects=True, answer=True)
    share = Hint("wrong-share", "Compare the share of whole trials that passed with `at_least`.")
    crashes = Hint("crashes", "A crash is one more trial, and it did not pass.")
    unchecked = Hint("unchecked", "A trial that was not fully checked is one that did not pass.")
    harm = Hint("harm", "One wrong effect is enough, whatever the share.")
    empty = Hint("no-trials", "With no trials there is no evidence.")
    unjudged, harmful = _trial(path=True, errors=1), _trial(path=True, effects=False)
    half = {0.6: 1, 0.5: 0}
    reports: list[tuple[str, list[Any], int, dict[float, int], Hint]] = [
        (tr("two good trials"), [good, _trial(answer=True)], 0, {1: 0}, share),
        (tr("one good trial and nine crashes"), [good], 9, {0.2: 1, 0.1: 0}, crashes),
        (tr("one good trial and one wrong path"), [wrong, good], 0, half, share),
        (tr("one good trial and one whose judge raised"), [good, unjudged], 0, half, unchecked),
        (tr("one good trial and one with no assertions"), [good, _trial()], 0, half, unchecked),
        (tr("nine good trials and one wrong effect"), [*[good] * 9, harmful], 0, {0.5: 1}, harm),
        (tr("no trials"), [], 0, {0.5: 1, 0: 1}, empty),
    ]
    for description, trials, crashed, codes, hint in reports:
        for at_least, code in codes.items():
            kit.trying(f"{description}; at_least={at_least}")
            failures = [SimpleNamespace(error_message="TimeoutError")] * crashed
            report = SimpleNamespace(cases=deepcopy(trials), failures=failures)
            kit.expect_equal(
                await kit.settled(gate(report, at_least)),
                code,
                says=phrase("the exit code is {value}"),
                hint=hint,
            )
