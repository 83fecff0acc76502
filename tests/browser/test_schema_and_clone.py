"""The schema explorer and the clone playground, driven in JupyterLab."""

from playwright.sync_api import expect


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
    widget.get_by_label("Reply").press("Enter")
    expect(widget).to_contain_text("That reply becomes Ticket(value={'<b>MUG</b>': 2})")
    widget.get_by_label("Held in").select_option(label="a dataclass")
    expect(widget).to_contain_text('"required": ["response"]')


def test_the_clone_playground_redraws_who_changed_and_what_is_shared(lab):
    widget = opened(lab, "explore_clone")
    verdict = widget.get_by_text("The last line changed:")
    picture = widget.locator(".jp-RenderedMermaid img")
    expect(verdict).to_have_text("The last line changed: Manager, Clerk, Trainee")
    expect(picture).to_be_visible()
    one_list = picture.get_attribute("src")
    widget.get_by_label("Clone's tools").select_option(label="[*clerk.tools]")
    expect(verdict).to_have_text("The last line changed: Manager")
    expect(picture).not_to_have_attribute("src", one_list)
    widget.get_by_label("Then").select_option(label="clerk.tools.clear()")
    expect(verdict).to_have_text("The last line changed: Clerk, Trainee")
