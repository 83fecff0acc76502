"""The events of a watched run, and the timeline and stepper that show them."""

import asyncio
import dataclasses
import random
from contextlib import suppress
from itertools import count

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    ModelRetrySettings,
    ModelSettings,
    OutputGuardrail,
    RunConfig,
    Runner,
    ToolGuardrailFunctionOutput,
    function_tool,
    tool_input_guardrail,
)
from agents.run_config import ModelInputData
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from companion import explore_run, show_timeline, watch
from companion.reading import landmarks
from companion.reading.events import Party
from companion.render.errors import CompanionError

both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["plain", "streamed"])
ids = count()


def call(name, **arguments):
    return [function_call(name, arguments, call_id=f"call_{next(ids)}")]


def say(text):
    return [assistant_message(text)]


@function_tool
async def find() -> str:
    return "shipped"


@function_tool(failure_error_function=None)
async def crash() -> str:
    await asyncio.sleep(0)
    raise ValueError("no database")


def guardrail(kind, trips):
    return kind(lambda *_: GuardrailFunctionOutput(None, trips), name="screen")


async def finish(agent, given, streamed, **options):
    if not streamed:
        return await Runner.run(agent, given, **options)
    result = Runner.run_streamed(agent, given, **options)
    async for _ in result.stream_events():
        pass
    return result


def record(agent, *steps, streamed=False, given="Hi", config=None, **options):
    model = ScriptedModel(steps)
    config = RunConfig(model=model, **(config or {}))
    with watch() as run, suppress(Exception):
        asyncio.run(finish(agent, given, streamed, run_config=config, **options))
    return run, model


def texts(run):
    return [event.text.removeprefix("streamed ") for event in run.events()]


def line_behind(run, event):
    excerpt = run.behind(event)
    assert event.site.line in excerpt.marked and event.site.line in excerpt.shown
    return excerpt.text.splitlines()[event.site.line - excerpt.first_line]


@both_ways
def test_a_run_with_guardrails_a_handoff_and_a_tool(streamed):
    clerk = Agent("Clerk", tools=[find], output_guardrails=[guardrail(OutputGuardrail, False)])
    screen = dataclasses.replace(guardrail(InputGuardrail, False), run_in_parallel=False)
    triage = Agent("Triage", handoffs=[clerk], input_guardrails=[screen])
    run, _ = record(triage, call("transfer_to_clerk"), call("find"), say("Yes"), streamed=streamed)
    assert texts(run) == [
        "run Triage: Hi",
        "input guardrail screen",
        "screen passed",
        "turn 1, Triage: 1 item",
        "call transfer_to_clerk",
        "NextStepHandoff to Clerk",
        "turn 2, Clerk: 3 items",
        "call find",
        "find({})",
        "find gave: shipped",
        "NextStepRunAgain",
        "turn 3, Clerk: 5 items",
        "Yes",
        "NextStepFinalOutput",
        "output guardrail screen",
        "screen passed",
        "final output: Yes",
    ]
    handoff, again, final = (e for e in run.events() if e.text.startswith("NextStep"))
    assert "execute_handoffs" in line_behind(run, handoff)
    assert "execute_final_output" in line_behind(run, final)
    assert handoff.site.line not in again.site.ran | final.site.ran


@both_ways
@pytest.mark.parametrize(
    "fields, steps, error",
    [
        ({"input_guardrails": [guardrail(InputGuardrail, True)]}, [say("x")], "InputGuardrailTrip"),
        ({"output_guardrails": [guardrail(OutputGuardrail, True)]}, [say("x")], "OutputGuardrail"),
        ({"input_guardrails": [InputGuardrail(lambda *_: True)]}, [say("x")], "AttributeError"),
        ({"tools": [crash]}, [call("crash")], "UserError"),
        ({"tools": [find]}, [call("find"), call("find")], "MaxTurnsExceeded"),
        ({"output_type": int}, [say("prose")], "ModelBehaviorError"),
        ({"instructions": lambda a, b: 1 / 0}, [], "ZeroDivisionError"),
        ({}, [call("missing")], "ModelBehaviorError"),
        ({}, [ConnectionError("down")], "ConnectionError"),
    ],
)
def test_a_failed_run_ends_on_its_error_and_every_step_can_be_shown(fields, steps, error, streamed):
    run, model = record(Agent("Clerk", **fields), *steps, streamed=streamed, max_turns=2)
    assert texts(run)[-1].startswith(f"raised {error}")
    assert sum(event.receiver is Party.MODEL for event in run.events()) == len(model.calls)
    stepper = explore_run(run)
    for step, event in enumerate(run.events(), 1):
        stepper.controls["step"].value = step
        assert stepper.panel.text.startswith(f"Step {step} of")
        assert line_behind(run, event).strip() in stepper.panel.text


@pytest.mark.parametrize("seed", range(6))
def test_the_requests_are_those_that_the_model_got(seed):
    luck = random.Random(seed)
    first, second = (Agent(name, instructions=f"Be {name}.", tools=[find]) for name in "ab")
    first.handoffs, second.handoffs = [second], [first]
    steps, other = [], "b"
    for _ in range(luck.randrange(6)):
        steps.append([each for _ in range(luck.randint(1, 3)) for each in call("find")])
        if luck.random() < 0.5:
            steps[-1] += call(f"transfer_to_{other}")
            other = "a" if other == "b" else "b"

    def newest_only(data):
        return ModelInputData(data.model_data.input[:1], f"{data.model_data.instructions} Briefly.")

    config = {"call_model_input_filter": newest_only if seed % 3 == 0 else None}
    run, model = record(first, *steps, say("Done"), streamed=seed % 2, config=config)
    sent = [event.request for event in run.events() if event.receiver is Party.MODEL]
    assert len(sent) == len(steps) + 1
    assert sent == list(model.calls)


@both_ways
def test_a_retry_a_rejected_tool_call_and_an_error_handler(streamed):
    @tool_input_guardrail
    def cap(data):
        return ToolGuardrailFunctionOutput.reject_content("too much")

    refund = function_tool(lambda: "paid", name_override="refund", tool_input_guardrails=[cap])
    retry = ModelRetrySettings(max_retries=1, backoff={"initial_delay": 0}, policy=lambda _: True)
    clerk = Agent("Clerk", tools=[refund], model_settings=ModelSettings(retry=retry))
    options = {"max_turns": 1, "error_handlers": {"max_turns": lambda _: "Sorry"}}
    run, _ = record(clerk, ConnectionError(), call("refund"), streamed=streamed, **options)
    assert texts(run)[1:] == [
        "turn 1, Clerk: 1 item",
        "turn 1, attempt 2, Clerk: 1 item",
        "call refund",
        "tool input guardrail cap",
        "cap rejected: too much",
        "NextStepRunAgain",
        "max_turns: handler gave Sorry",
        "final output: Sorry",
    ]


@both_ways
def test_a_paused_run_and_its_resumption(streamed):
    refund = function_tool(lambda: "paid", name_override="refund", needs_approval=True)
    clerk = Agent("Clerk", tools=[refund], model=ScriptedModel([call("refund"), say("Done")]))

    async def approve():
        paused = await finish(clerk, "Hi", streamed)
        state = paused.to_state()
        state.approve(paused.interruptions[0])
        await finish(clerk, state, streamed)

    with watch() as run:
        asyncio.run(approve())
    paused = ["NextStepInterruption", "paused, waiting for approval"]
    assert texts(run)[3:8] == [*paused, "resume", "refund({})", "refund gave: paid"]
    assert texts(run)[-1] == "final output: Done"


def test_nested_and_concurrent_runs_keep_their_own_events():
    def clerk(name):
        helper = Agent(f"{name} helper", model=ScriptedModel([say(name)]))
        model = ScriptedModel([call("ask", input=name), say(name)])
        return Agent(name, model=model, tools=[helper.as_tool("ask", "Ask.")])

    async def together():
        await asyncio.gather(finish(clerk("ada"), "ada", False), finish(clerk("ben"), "ben", True))

    with watch() as run:
        asyncio.run(together())
    stories = [[event for event in run.events() if event.run == number] for number in range(1, 5)]
    assert [(len(story), story[-1].receiver) for story in stories] == [
        *[(10, Party.YOU)] * 2,
        *[(5, Party.CODE)] * 2,
    ]
    for story in stories:
        told = " ".join(event.text for event in story)
        assert ("ada" in told) != ("ben" in told)
    assert "[4] final output" in str(show_timeline(run))


def test_a_run_made_by_a_filter_does_not_capture_the_outer_run():
    async def summarise(data):
        await Runner.run(Agent("Summariser", model=ScriptedModel([say("Short")])), "Long")
        return data.model_data

    run, _ = record(Agent("Clerk"), say("Done"), config={"call_model_input_filter": summarise})
    assert [event.run for event in run.events()] == [1, 2, 2, 2, 2, 2, 1, 1, 1, 1]


@both_ways
def test_a_run_that_is_unfinished_or_cancelled(streamed):
    async def interrupt():
        waiting = asyncio.Event()

        async def hang(_):
            waiting.set()
            await asyncio.Event().wait()

        clerk = Agent("Clerk", model=ScriptedModel([ModelStep.respond(hang)]))
        with watch() as run:
            task = asyncio.create_task(finish(clerk, "Hi", streamed))
            await waiting.wait()
            assert texts(run)[-1].startswith("still running")
            task.cancel()
            await asyncio.wait([task])
        assert texts(run)[-1] == "was cancelled"

    asyncio.run(interrupt())


def test_run_sync_is_recorded():
    with watch() as run:
        Runner.run_sync(Agent("Clerk", model=ScriptedModel([say("Hello")])), "Hi")
    assert texts(run)[-1] == "final output: Hello"
    assert all(run.behind(event).text for event in run.events())


def test_names_and_text_cannot_become_mermaid_syntax():
    hostile = 'x\nend\nparticipant Evil; %%{init}%% <b>"#</b> $$a$$ \x00\x1b'
    run, _ = record(Agent(hostile), say(hostile), given=hostile)
    arrows = show_timeline(run).mermaid.partition(" as Your code\n")[2].splitlines()
    assert len(arrows) == len(run.events())
    for arrow in arrows:
        words = arrow.partition(": ")[2].replace("<br/>", "")
        assert not set(words) & set('<>%"$:\x00\x1b') and "#0;" not in words


def test_a_long_run_keeps_both_ends_and_says_what_is_left_out():
    clerk = Agent("Clerk", output_guardrails=[guardrail(OutputGuardrail, False)] * 110)
    run, _ = record(clerk, say("x" * 100_000))
    timeline = show_timeline(run)
    assert f"{len(run.events()) - 200} events left out" in timeline.mermaid
    assert "final output" in timeline.mermaid.splitlines()[-1] and len(timeline.mermaid) < 20_000


@pytest.mark.parametrize("view", [show_timeline, explore_run])
def test_anything_but_a_recorded_run_is_refused(view):
    with pytest.raises(CompanionError, match="takes a recording, not str"):
        view("run")
    with watch() as idle:
        Agent("Clerk")
    with pytest.raises(CompanionError, match="No run started"):
        view(idle)


@pytest.mark.parametrize(
    "name, mark, says",
    [
        ("get_old_response", landmarks.Mark("run_internal.run_loop", "request"), "get_old_resp"),
        ("run_single_turn", landmarks.Mark("run_internal.gone", "turn"), "run_single_turn"),
        ("run_single_turn", landmarks.Mark("run_internal.run_loop", "turn", "x"), r"turn\(x\)"),
    ],
)
def test_a_landmark_that_has_moved_is_named(name, mark, says, monkeypatch):
    monkeypatch.setitem(landmarks.LANDMARKS, name, mark)
    run, _ = record(Agent("Clerk"), say("Done"))
    with pytest.raises(landmarks.SdkMoved, match=says):
        show_timeline(run)
    assert run.source("get_output_schema").marked


@both_ways
@pytest.mark.parametrize("role", ["request", "turn", "reply", "decision"])
def test_a_run_that_went_round_a_landmark_is_not_told(role, streamed):
    run, _ = record(Agent("Clerk"), say("Done"), streamed=streamed)
    run._log.landmarks[:] = [each for each in run._log.landmarks if each.role != role]
    with pytest.raises(landmarks.SdkMoved):
        run.events()
