"""Each widget, driven in a real JupyterLab."""

from playwright.sync_api import expect

from companion.course import progress

RECORDED = """
from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call
from companion import explore_run
from companion import watch

set_tracing_disabled(True)
tool = function_tool(lambda: "<b>shipped</b>", name_override="find")
model = ScriptedModel([[function_call("find", {}, call_id="1")], [assistant_message("Done.")]])
with watch() as run:
    await Runner.run(Agent("Clerk", instructions="Be brief.", tools=[tool], model=model), "Hi")
explore_run(run)
"""


def opened(lab, name):
    lab.open_new(
        "from agents import set_tracing_disabled\n"
        f"from companion import {name}\n"
        "set_tracing_disabled(True)\n"
        f"{name}()"
    )
    return lab.page.locator(".companion-widget")


def test_the_schema_explorer_follows_its_controls(lab):
    widget = opened(lab, "explore_schema")
    expect(widget).to_contain_text("That reply becomes Ticket(value=5)")
    widget.get_by_label("Type").select_option(label="dict[str, int]")
    expect(widget).to_contain_text("Ticket: the SDK refuses it.")
    widget.get_by_label("Strict").uncheck()
    expect(widget).to_contain_text("That reply raises ModelBehaviorError")
    widget.get_by_label("Reply").fill('{"value": {"<b>MUG</b>": 2}}')
    expect(widget).to_contain_text("That reply becomes Ticket(value={'<b>MUG</b>': 2})")
    widget.get_by_label("Held in").select_option(label="a dataclass")
    expect(widget).to_contain_text('"required": ["response"]')


def test_the_clone_playground_redraws_who_changed_and_what_is_shared(lab):
    widget = opened(lab, "explore_clone")
    verdict = widget.get_by_text("The last line of code changed these agents:")
    picture = widget.locator(".jp-RenderedMermaid img")
    expect(verdict).to_have_text(
        "The last line of code changed these agents: Manager, Clerk and Trainee"
    )
    expect(picture).to_be_visible()
    one_list = picture.get_attribute("src")
    widget.get_by_label("Clone's tools").select_option(label="[*clerk.tools]")
    expect(verdict).to_have_text("The last line of code changed these agents: Manager")
    expect(picture).not_to_have_attribute("src", one_list)
    widget.get_by_label("Then").select_option(label="clerk.tools.clear()")
    expect(verdict).to_have_text("The last line of code changed these agents: Clerk and Trainee")


def test_each_switch_changes_the_run(lab):
    lab.open_new("from companion import explore_guardrails\nexplore_guardrails()")
    board = lab.page.locator(".companion-widget")

    def shows(*cells):
        for text in cells:
            expect(board.get_by_role("cell", name=text, exact=True)).to_be_visible()

    shows("tripped", "raised InputGuardrailTripwireTriggered", "64900 cents paid")
    board.get_by_label("blocking").check()
    shows("0 cents paid")

    board.locator("select").select_option("input, on After Sales")
    board.get_by_label("Triage hands over").check()
    shows("Triage hands over to After Sales", "never ran", "64900 cents paid")
    board.get_by_label("run_handoff_input_guardrails").check()
    shows("tripped", "0 cents paid")

    board.locator("select").select_option("output, on After Sales")
    shows("raised OutputGuardrailTripwireTriggered")
    expect(board.get_by_label("blocking")).to_be_disabled()
    expect(board).not_to_contain_text("the customer is shown the reply")
    board.get_by_label("streamed").check()
    shows("the customer is shown the reply", "raised OutputGuardrailTripwireTriggered")


def test_the_stepper_walks_a_run(lab):
    lab.open_new(RECORDED)
    stepper = lab.page.locator(".companion-widget")
    back, forward = (stepper.get_by_role("button", name=name) for name in ("Back", "Next"))
    expect(stepper).to_contain_text("Step 1 of 10: You to Runner")
    expect(stepper).to_contain_text("has not been sent anything")
    back.click()
    forward.click()
    expect(stepper).to_contain_text("Step 2 of 10: Runner to Model")
    expect(stepper).to_contain_text("Be brief.")
    expect(stepper).to_contain_text("model.get_response(")

    stepper.locator(".widget-readout").fill("7")
    lab.page.keyboard.press("Enter")
    expect(stepper).to_contain_text("tool result: <b>shipped</b>")
    back.click()
    expect(stepper).to_contain_text("Step 6 of 10")
    expect(stepper).to_contain_text("next_step=NextStepRunAgain()")
    expect(stepper).not_to_contain_text("tool result:")


def test_a_guess_is_settled_and_explained(lab):
    lab.open_new("from companion import quiz\nquiz()")
    widget = lab.page.locator(".companion-widget")
    fact, myth, next = (
        widget.get_by_role("button", name=name, exact=True) for name in ("Fact", "Myth", "Next")
    )
    expect(widget).to_contain_text("Claim 1 of")
    expect(next).to_be_disabled()

    fact.click()
    expect(widget).to_contain_text("No: it is a myth.")
    expect(widget).to_contain_text("The system prompt was 'The tier is {tier}.'")
    expect(myth).to_be_disabled()
    widget.get_by_text("The experiment", exact=True).click()
    expect(widget.get_by_text("async def model_sees_context")).to_be_visible()

    next.click()
    expect(widget).to_contain_text("Claim 2 of")
    expect(widget).not_to_contain_text("it is a myth")
    fact.click()
    expect(widget).to_contain_text("Right: it is a fact.")


def test_the_board_widget_follows_the_files(lab, tmp_path):
    lab.open_new(f"from companion import board\nboard({str(tmp_path)!r})")
    widget = lab.page.locator(".companion-widget")
    expect(widget).to_contain_text("No workspaces yet")
    progress.record(tmp_path / "chen", "start-first-run", "wrong", "await", "Add <b>await</b>.")
    expect(widget).to_contain_text("chen")
    expect(widget).to_contain_text("Add <b>await</b>.")
