"""The code that readers paste from chapter 03, and what its prose says of unusual replies."""

import asyncio

import httpx2
import pytest
from agents import Agent, ModelBehaviorError, OpenAIChatCompletionsModel, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call
from lesson_cells import lesson
from openai import AsyncOpenAI

from companion.authoring.rehearse import answer_from, cell_source
from companion.course import fences


def says(text):
    return [assistant_message(text)]


def calls(tool):
    return [function_call(tool, {}, call_id=tool)]


def test_a_product_that_is_listed_twice_is_counted_twice():
    report = lesson("03", "remodel")["DamageReport"](
        order_id="A-1002", broken=[{"sku": "MUG", "count": 1}, {"sku": "MUG", "count": 2}]
    )
    assert report.counts == {"MUG": 3}


@pytest.mark.parametrize("reply", ["Done.", "[]", '{"order_id": "secret", "parcels": 0}'])
def test_the_hand_written_schema_works_with_a_handler_and_quotes_no_reply(reply):
    ns = lesson("03", "own-schema-given", "own-schema", "own-schema-run")
    fallback, errors = {"order_id": "unknown", "parcels": 1}, []

    def handler(failure):
        errors.append(str(failure.error))
        return fallback

    handlers = {"invalid_final_output": handler}
    result = asyncio.run(ns["run_on"](ns["pickup"], reply, error_handlers=handlers))
    assert result.final_output == fallback
    assert errors == ["The reply is not a valid Pickup."]
    assert result.last_agent.model.calls[0].output_schema.json_schema() == ns["PICKUP"]


def test_on_chat_completions_a_reply_that_is_cut_off_reaches_the_runner():
    ns = lesson("03", "handler")
    message = {"role": "assistant", "content": '{"summ'}
    body = {"id": "1", "choices": [{"index": 0, "finish_reason": "length", "message": message}]}
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=body))
    client = AsyncOpenAI(
        base_url="https://models.invalid/v1",
        api_key="made-up",
        http_client=httpx2.AsyncClient(transport=transport),
    )
    config = RunConfig(model=OpenAIChatCompletionsModel("desk-model", client))

    def output_of(agent):
        run = Runner.run(agent, "Hi", run_config=config, error_handlers=ns["handlers"])
        return asyncio.run(run).final_output

    assert output_of(Agent(name="Plain text")) == '{"summ'
    assert output_of(ns["clerk"]) == ns["ask_a_person"](None)


def second_chance(*steps):
    """The model, and a call of the reference answer on it."""
    id = "output-second-chance"
    run_typed = answer_from(id, fences.reference(cell_source(id, "answer")))
    after_sales = Agent(name="After Sales", output_type=int)
    model = ScriptedModel(steps)
    triage = Agent(name="Triage", handoffs=[after_sales], output_type=int)
    return model, run_typed(triage, "Refund me.", None, RunConfig(model=model))


def test_the_retry_has_what_happened_after_an_empty_reply():
    model, run = second_chance(
        says(""), calls("transfer_to_after_sales"), says("Done."), says('{"response": 1}')
    )
    assert asyncio.run(run) == 1
    assert "transfer_to_after_sales" in str(model.calls[-1].input)


def test_an_empty_reply_does_not_make_a_later_failure_look_like_a_bad_reply():
    model, run = second_chance(says(""), calls("teleport"), says('{"response": 1}'))
    with pytest.raises(ModelBehaviorError, match="teleport"):
        asyncio.run(run)
    assert len(model.calls) == 2
