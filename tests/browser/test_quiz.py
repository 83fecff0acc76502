"""The quiz and the index of beliefs, in a real JupyterLab."""

from playwright.sync_api import expect

from companion.beliefs import places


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


def test_a_link_in_the_saved_index_opens_the_lesson_at_its_section(lab):
    # A heading with punctuation is the hard case for an anchor.
    place = next(first for first, *_ in places().values() if "?" in first.section)
    lab.open("notebooks/16_fact_or_myth.ipynb")
    index = lab.cell("index")
    index.locator("summary", has_text=place.title).first.click()
    index.get_by_role("link", name=place.section).first.click()
    expect(lab.page.get_by_role("heading", name=place.section)).to_be_in_viewport()
