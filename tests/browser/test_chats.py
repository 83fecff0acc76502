"""The two chats, used in a real JupyterLab."""

import pytest
from playwright.sync_api import expect

DESK = """
from companion import chat
from companion.course import fences
from companion.course.catalogue import chapter_of
from companion.course.cells import course_cells

for cell in course_cells(chapter_of("desk-opening-day").solutions):
    if cell.is_code and not cell.id.endswith(("-check", "-chat", "real")):
        exec(fences.{answers}(cell.source) if cell.id.endswith("-answer") else cell.source)
chat(StaffedDesk)
"""


SLOW = """
import asyncio
from companion import talk_to

async def answer(message, session, model):
    await asyncio.sleep(60 if message == "Wait." else 0)
    return f"heard [{message}]"

talk_to(answer)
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


@pytest.mark.parametrize("delay", [0, 30])
def test_enter_sends_all_that_was_typed_and_the_box_stays_where_it_is(lab, delay):
    lab.open_new(SLOW)
    widget = lab.page.locator(".companion-widget")
    box = widget.get_by_placeholder("Write to the desk")
    box.click()
    place = box.bounding_box()
    for message in [f"Where is A-100{number}?" for number in (1, 2, 3, 4, 5, 5, 6)]:
        rows = widget.locator("tbody tr").count()
        lab.page.keyboard.type(message, delay=delay)
        lab.page.keyboard.press("Enter")
        expect(widget.locator("tbody tr")).to_have_count(rows + 1)
        expect(widget.locator("tbody tr").first).to_contain_text(f"heard [{message}]")
        expect(box).to_have_value("")
    assert box.bounding_box() == place

    box.press_sequentially("Half of")
    box.blur()
    box.click()
    lab.page.keyboard.type(" a message", delay=delay)
    lab.page.keyboard.press("Enter")
    expect(widget).to_contain_text("heard [Half of a message]")
    box.press_sequentially("Unchanged")
    box.blur()
    box.press("Enter")
    expect(widget).to_contain_text("heard [Unchanged]")
    expect(widget.locator("tbody tr")).to_have_count(9)


def test_an_interrupted_kernel_ends_the_wait_and_gives_the_message_back(lab):
    lab.open_new(SLOW)
    widget = lab.page.locator(".companion-widget")
    box = widget.get_by_placeholder("Write to the desk")
    box.press_sequentially("Wait.")
    box.press("Enter")
    expect(widget).to_contain_text("The desk is working")
    lab.command("notebook:interrupt-kernel")
    expect(widget).not_to_contain_text("The desk is working")
    assert "You interrupted the desk" in widget.inner_text()
    expect(box).to_have_value("Wait.")
    say(widget, "Hello")
    expect(widget).to_contain_text("heard [Hello]")
