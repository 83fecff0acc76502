"""What people believe about the SDK, and where in the lessons each belief is put to the test."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from companion.course import catalogue
from companion.course.cells import course_cells
from companion.render.messages import translated


@dataclass(frozen=True)
class Belief:
    claim: str
    verdict: Literal["fact", "partly", "myth", "other API"]
    truth: str


@dataclass(frozen=True)
class Place:
    chapter: catalogue.Chapter
    title: str
    section: str
    """The nearest heading above the cell, as it is displayed."""

    @property
    def href(self) -> str:
        """From one lesson to another. JupyterLab's anchor for a heading is its text, hyphenated."""
        anchor = quote(self.section.replace(" ", "-"), safe="!'(),/:;?")
        return f"{self.chapter.name}.ipynb#{anchor}"


def beliefs() -> dict[str, Belief]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {
        id: Belief(translated(entry["claim"]), entry["verdict"], translated(entry["truth"]))
        for id, entry in entries.items()
    }


def places() -> dict[str, list[Place]]:
    """For each `fact:<id>` tag, the first section that has it in each lesson, in reading order."""
    found: dict[str, dict[catalogue.Chapter, Place]] = {}
    for chapter in catalogue.chapters():
        for id, place in _tagged(chapter):
            found.setdefault(id, {}).setdefault(chapter, place)
    return {id: list(by_chapter.values()) for id, by_chapter in found.items()}


def _tagged(chapter: catalogue.Chapter) -> Iterator[tuple[str, Place]]:
    headings: list[str] = []
    for cell in course_cells(chapter.lesson):
        headings += [text for _, text in cell.headings]
        for tag in cell.tags:
            if tag.startswith("fact:"):
                yield tag.removeprefix("fact:"), Place(chapter, headings[0], headings[-1])
