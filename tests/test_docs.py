"""The manual names only things that exist."""

import dataclasses
import re

import pytest
from agents import Agent

import companion
from companion.course import catalogue

PAGES = [catalogue.ROOT / "README.md", *sorted(catalogue.ROOT.glob("docs/*.md"))]


def text_of(name):
    return (catalogue.ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", text) + re.findall(r"(?m)^\[\d+\]: (.*)", text)
    for link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.is_file(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_links_every_chapter_and_page():
    readme = text_of("README.md")
    for path in [*PAGES[1:], *(chapter.lesson for chapter in catalogue.chapters())]:
        assert f"({path.relative_to(catalogue.ROOT).as_posix()})" in readme


def test_the_card_has_the_fields_in_order():
    listed = re.findall(r"(?m)^\| `(\w+)` \|", text_of("docs/reference-card.md"))
    assert listed == [field.name for field in dataclasses.fields(Agent)]


@pytest.mark.parametrize("name", companion.__all__)
def test_each_export_exists_and_is_in_the_manual(name):
    assert callable(getattr(companion, name))
    assert any(f"{name}(" in page.read_text(encoding="utf-8") for page in PAGES)
