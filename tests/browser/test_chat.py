"""The chat with the capstone's desk, in a real JupyterLab."""

from playwright.sync_api import expect

DESK = """
from companion import chat, fences
from companion.authoring.rehearse import solutions_of
from companion.course import chapter_of

for cell in solutions_of(chapter_of("desk-opening-day")).cells:
    if cell.cell_type == "code" and not cell.id.endswith(("-check", "-chat", "real")):
        exec(fences.{answers}(cell.source) if cell.id.endswith("-answer") else cell.source)
chat(Desk)
"""


def open_chat(lab, answers):
    lab.open_new(DESK.format(answers=answers))
    return lab.page.locator(".companion-widget")


def say(widget, message):
    widget.get_by_placeholder("Write to the desk").fill(message)
    widget.get_by_role("button", name="Send").click()


def test_a_learner_sees_routes_and_guardrails_and_approves_a_refund(lab):
    widget = open_chat(lab, "reference")
    expect(widget).to_contain_text("A rule-based script stands in")
    box = widget.get_by_placeholder("Write to the desk")

    say(widget, "<b>Where</b> is A-1001?")
    expect(widget).to_contain_text("route: Triage > Order Clerk")
    expect(widget).to_contain_text("<b>Where</b> is A-1001?")
    expect(box).to_have_value("")
    box.fill("My card is 4111 1111 1111 1111.")
    box.press("Enter")
    expect(widget).to_contain_text("no_cards TRIPPED")
    expect(box).to_have_value("")

    widget.get_by_label("Customer").select_option(label="ben")
    widget.get_by_label("Examples").select_option(label="Refund 20000 cents on A-1003.")
    expect(box).to_have_value("Refund 20000 cents on A-1003.")
    widget.get_by_role("button", name="Send").click()
    expect(widget).to_contain_text("status: waiting")
    expect(widget).to_contain_text("Ledger: empty")
    widget.get_by_role("button", name="Approve").click()
    expect(widget).to_contain_text("Ledger: 20000 cents on A-1003")
    expect(widget.get_by_role("button", name="Approve")).to_be_disabled()


def test_an_untouched_notebook_says_what_is_still_to_be_written(lab):
    widget = open_chat(lab, "starter")
    say(widget, "Hello")
    expect(widget).to_contain_text("This desk is not finished: make_team")
