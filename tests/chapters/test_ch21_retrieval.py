"""The code that readers paste from chapter 21, and what its prose says without a cell."""

import asyncio

import pytest
from agents import Agent, ModelBehaviorError, Runner, ToolOutputImage, function_tool
from lesson_cells import lesson


def play(ns, agent, visit, *steps, **options):
    config = ns["scripted"](*steps, **options)
    return asyncio.run(Runner.run(agent, "Hi", context=visit, run_config=config)), config


@pytest.mark.parametrize(
    "query",
    ["", "?!", "_", '"', "NEAR(", "text:*", "退货", pytest.param("zz " * 100_000, id="long")],
)
def test_no_query_is_a_syntax_error(query):
    assert lesson("21")["policy_index"].search(query) == []


def test_every_policy_is_found_by_its_own_words():
    ns = lesson("21")
    assert [ns["policy_index"].search(text, 1)[0] for text in ns["POLICIES"].values()] == list(
        ns["POLICIES"]
    )


@pytest.mark.parametrize(
    ("quotes", "needs_person", "searches"),
    [
        ([], False, True),
        ([], True, True),
        ([""], False, True),
        (["You can return"], False, True),
        (["You pay the postage for the return."], False, False),
    ],
)
def test_an_answer_without_evidence_never_reaches_the_customer(quotes, needs_person, searches):
    ns = lesson("21", "citations", "answer")
    citations = [{"passage_id": "returns", "quote": quote} for quote in quotes]
    reply = ns["Answer"](text="For ever.", citations=citations, needs_person=needs_person)
    steps = [ns["calls"]("search_policies", query="return")] if searches else []
    config = ns["scripted"](*steps, reply.model_dump_json())
    assert asyncio.run(ns["answer"]("How long?", ns["Visit"]("ada"), config)) == ns["ASK_A_PERSON"]


def test_found_tools_stay_few_and_belong_to_one_visit():
    ns = lesson("21", "tools", "find-tools")
    finds = [ns["calls"]("find_tools", query=thing) for thing in ns["THINGS"][:4]]
    _, ada = play(ns, ns["operator"], ns["Visit"]("ada"), *finds, "Done.")
    assert [len(call.tools) for call in ada.model.calls] == [1, 4, 7, 10, 10]

    ben = ns["Visit"]("ben")
    with pytest.raises(ModelBehaviorError):
        play(ns, ns["operator"], ben, ns["finds"] + ns["tracks"])
    assert ben.tool_names == []
    steps = ns["finds"] + ns["tracks"], ns["calls"]("track_parcel_north", reference="A"), "Done."
    _, retried = play(
        ns, ns["operator"], ben, *steps, tool_not_found_behavior="return_error_to_model"
    )
    assert ns["told"](retried)[-1] == "track_parcel_north ran for A."


def test_one_string_among_parts_makes_the_whole_result_text():
    ns = lesson("21")
    tool = function_tool(lambda: ["A tank.", ToolOutputImage(file_id="f")], name_override="show")
    _, config = play(ns, Agent(name="Clerk", tools=[tool]), None, ns["calls"]("show"), "Done.")
    assert isinstance(ns["told"](config)[0], str)


@pytest.mark.parametrize("route", ["transfer_to_cashier", "ask_cashier"])
def test_the_mark_holds_in_another_agent(route):
    ns = lesson("21", "marks")
    calls, cashier = ns["calls"], Agent(name="Cashier", tools=[ns["refund"]])
    tools = [ns["read_and_mark"], cashier.as_tool("ask_cashier", "Ask.")]
    clerk = Agent(name="Clerk", tools=tools, handoffs=[cashier])
    steps = calls("read_reviews", sku="MUG"), calls(route, input="Pay.")
    result, _ = play(ns, clerk, ns["Visit"]("ada"), *steps, calls("refund", order_id="A-1002"))
    assert [item.name for item in result.interruptions] == ["refund"]
    assert ns["shop"].refunds("A-1002") == []
