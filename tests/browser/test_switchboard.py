"""The guardrail switchboard, in a real browser."""

from playwright.sync_api import expect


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
