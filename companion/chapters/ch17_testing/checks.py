"""Checkers for chapter 17."""

from collections.abc import Awaitable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
from agents import Agent, RunContextWrapper, Runner, RunResult, function_tool
from agents.testing import UnconsumedModelSteps, assistant_message

from companion.chapters.ch17_testing import suspects
from companion.chapters.ch17_testing.learners_tests import TESTS, expect_to_catch
from companion.checking import kit
from companion.checking.blame import in_brief
from companion.checking.registry import PREDICTIONS, exercise, function_of
from companion.render.messages import Hint, phrase, tr

_LEDGER = Hint("no-ledger", "Compare the whole ledger with what should have been paid.")
_ONE_REASON = Hint("one-reason", "Try an order that is refused for this reason and no other.")
_URL = "https://models.invalid/v1/responses"


@exercise("testing-green", "predict", PREDICTIONS)
async def green(answer: dict[str, Any]) -> None:
    @function_tool
    async def look_up_order(order_id: str) -> str:
        return "shipped"

    async def result(*steps: Any) -> str:
        inner = Agent(name="Expert", model=kit.script()).as_tool("ask_expert", "Ask.")
        agent = Agent(name="Clerk", tools=[look_up_order, inner], model=kit.script(*steps))
        return "fails" if await _raised(Runner.run(agent, "Hi")) else "passes"

    kit.expect_choices(answer, ["passes", "fails"])
    kit.expect_predictions(
        answer,
        {
            "the script has a step too many": (
                await result("Hello.", "Hello again."),
                Hint("unused-step", "Who would notice a step that is never asked for?"),
            ),
            "the script has a step too few": (
                await result(kit.calls("look_up_order", order_id="A-1001")),
                Hint("model-error", "An error from the model is not an error in a tool."),
            ),
            "the script calls a tool that the agent lacks": (
                await result(kit.calls("refund"), "Done."),
                Hint("unknown-tool", "With no tool to call, no tool's error handling applies."),
            ),
            "the script leaves out a required argument": (
                await result(kit.calls("look_up_order"), "Done."),
                Hint("bad-arguments", "Arguments are validated inside the tool call."),
            ),
            "the inner agent's script has a step too few": (
                await result(kit.calls("ask_expert", input="Hi"), "Done."),
                Hint("inner-run", "The whole inner run happens inside one tool call."),
            ),
        },
    )


@exercise("testing-refund", "build", TESTS, seconds=15)
async def refund(tests: Any) -> None:
    faults = {
        "never-pays": (tr("a tool that says it has refunded, and pays nothing"), _LEDGER),
        "euros": (tr("a tool that pays the wrong amount"), _LEDGER),
        "no-key": (
            tr("a tool that pays again when it is called again"),
            Hint("no-repeat", "Let the script make the same call twice, with the same shop."),
        ),
        "any-owner": (tr("a tool that refunds another customer's order"), _ONE_REASON),
        "any-status": (tr("a tool that refunds an order before it is delivered"), _ONE_REASON),
        "pays-first": (tr("a tool that pays, and then says that it refuses"), _LEDGER),
        "crashes": (
            tr("a tool that crashes on another customer's order"),
            Hint("hidden-crash", "A crash pays nothing either. What is the model told?"),
        ),
    }
    await expect_to_catch(tests, suspects.refunding, faults)


@exercise("testing-guardrail", "repair", TESTS, seconds=15)
async def guardrail(tests: Any) -> None:
    faults = {
        "unguarded": (
            tr("an agent with no guardrail"),
            Hint("optional-exception", "The test must fail when nothing is raised."),
        ),
        "parallel": (
            tr("a guardrail that trips after the model has been sent the password"),
            Hint("late-trip", "After the exception, look at the calls that the model got."),
        ),
        "crashes": (
            tr("a guardrail that raises another exception when it finds a password"),
            Hint("any-exception", "Name the exception that you expect."),
        ),
        "blocks-all": (
            tr("a guardrail that blocks every message"),
            Hint("one-side", "Test the rule from the other side too."),
        ),
    }
    await expect_to_catch(tests, suspects.guarded, faults)


@exercise("testing-approval", "build", TESTS, seconds=15)
async def approval(tests: Any) -> None:
    at_pause = Hint("at-pause", "Look at the result and the ledger before you approve.")
    resumed = Hint("not-resumed", "Approve, resume the run, and compare the whole ledger.")
    faults = {
        "never-asks": (tr("an agent that pays a large refund with no pause"), at_pause),
        "pays-early": (tr("an agent that pauses, but has already paid"), at_pause),
        "approved-unpaid": (tr("an agent that pays nothing after an approval"), resumed),
        "approved-twice": (tr("an agent that pays twice after an approval"), resumed),
        "always-asks": (
            tr("an agent that pauses for a small refund too"),
            Hint("one-side", "Test the rule from the other side too."),
        ),
    }
    await expect_to_catch(tests, suspects.approving, faults)


@exercise("testing-strict", "build", function_of("agent", "message", "steps", "context"))
async def strict(run_strictly: Any) -> None:
    first, second = KeyError("first"), ValueError("second")
    done = [assistant_message("Done.")]

    @function_tool
    async def crash(number: int) -> str:
        raise [first, second][number]

    @function_tool
    async def whose(ctx: RunContextWrapper[Any]) -> str:
        return str(ctx.context)

    clerk = Agent(name="Clerk", tools=[crash, whose])
    triage = Agent(name="Triage", handoffs=[clerk])

    async def expect_clean_run() -> None:
        result = await kit.settled(run_strictly(clerk, "Hi", [kit.calls("whose"), done], "ada"))
        kit.expect_instance(result, RunResult, returned_by="run_strictly")
        kit.expect_equal(
            (result.input, result.new_items[1].output),
            ("Hi", "ada"),
            says=phrase("the run's message and context are {value}"),
            hint=Hint("not-passed-on", "Give the run the message and the context."),
        )

    async def expect_first(agent: Agent[Any], steps: list[Any], hint: Hint) -> None:
        error = await _raised(kit.settled(run_strictly(agent, "Hi", steps, "ada")))
        kit.expect(error is first, expected=in_brief(first), got=_described(error), hint=hint)

    kit.trying(tr("a run in which nothing goes wrong"))
    await expect_clean_run()

    kit.trying(tr("a script with a step too many"))
    error = await _raised(kit.settled(run_strictly(clerk, "Hi", [done, done], "ada")))
    kit.expect(
        isinstance(error, UnconsumedModelSteps),
        expected=UnconsumedModelSteps.__name__,
        got=_described(error),
        hint=Hint("incomplete", "Ask the model whether its script is complete."),
    )

    kit.trying(tr("a tool that raises, after a handoff"))
    await expect_first(
        triage,
        [kit.calls("transfer_to_clerk"), kit.calls("crash", number=0), done],
        Hint("still-hidden", "Keep the error that the formatter is shown. Raise it after the run."),
    )
    kit.trying(tr("a clean run, after one in which a tool raised"))
    error = await _raised(kit.settled(run_strictly(clerk, "Hi", [done], "ada")))
    kit.expect(
        error is None,
        expected=_described(None),
        got=_described(error),
        hint=Hint("shared-errors", "Each run needs its own list of errors."),
    )
    kit.trying(tr("two tools that raise, and a step too many"))
    await expect_first(
        clerk,
        [kit.calls("crash", number=0), kit.calls("crash", number=1), done, done],
        Hint("which-error", "The first tool's exception comes before everything else."),
    )


@exercise("testing-cassette", "repair", function_of(), seconds=30)
async def cassette(vcr_config: Any) -> None:
    # Imported here, so that the other exercises work where vcrpy is not installed.
    import vcr  # type: ignore[import-untyped]

    def server(request: httpx2.Request) -> httpx2.Response:
        headers = {} if "cookie" in request.headers else {"set-cookie": "id=secret-set-cookie"}
        return httpx2.Response(200, headers=headers, json={"id": "resp_1"})

    async def send(path: Path, mode: Any, *requests: tuple[str, str]) -> None:
        keys = {"authorization": "Bearer secret-authorization", "api-key": "secret-api-key"}
        with vcr.use_cassette(str(path), **{**vcr_config(), "record_mode": mode}):
            transport = httpx2.MockTransport(server)
            async with httpx2.AsyncClient(transport=transport, headers=keys) as client:
                for url, prompt in requests:
                    await client.post(url, json={"instructions": prompt})

    kit.trying("vcr_config()")
    kit.expect_instance(vcr_config(), dict, returned_by="vcr_config")
    recorded = [(_URL, "Refund it."), (_URL, "Say so.")]
    with TemporaryDirectory() as folder:
        path = Path(folder, "cassette.yaml")
        kit.trying(tr("recording two requests"))
        await send(path, "all", *recorded)
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        kit.expect_equal(
            [name for name in ("authorization", "api-key") if f"secret-{name}" in text],
            [],
            says=phrase("the cassette holds the keys from the headers {value}"),
            hint=Hint("kept-key", "Name each of these headers in `filter_headers`."),
        )
        kit.expect(
            "secret-set-cookie" not in text,
            expected=tr("the cassette holds no cookie"),
            got=tr("it holds the cookie"),
            hint=Hint("kept-cookie", "The cookie is in one response, and in the next request."),
        )
        kit.trying(tr("replaying the same requests"))
        error = await _raised(send(path, "none", *recorded))
        kit.expect(
            error is None,
            expected=tr("they are answered from the cassette"),
            got=type(error).__name__,
            hint=Hint("no-replay", "A function that filters a response must return it."),
        )
        for case, request in [
            (tr("replaying a request with other instructions"), (_URL, "Never refund.")),
            (tr("replaying a request to another address"), (f"{_URL}/other", "Refund it.")),
        ]:
            kit.trying(case)
            kit.expect(
                await _raised(send(path, "none", request)),
                expected=tr("the cassette refuses it"),
                got=tr("it got the old response"),
                hint=Hint("loose-match", "`match_on` lists all that is compared."),
            )


async def _raised(work: Awaitable[Any]) -> Exception | None:
    try:
        await work
    except Exception as error:
        return error
    return None


def _described(error: Exception | None) -> str:
    return in_brief(error) if error else tr("no exception")
