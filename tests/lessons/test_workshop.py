"""Each row of each workshop plan runs as the page says, and teaches what its exercises point to."""

import re
from collections import defaultdict
from dataclasses import dataclass

import pytest
from lesson_kernel import Lesson, guarded_kernel

from companion.course import catalogue
from companion.course.cells import course_cells

PAGE = (catalogue.ROOT / "docs" / "workshop.md").read_text(encoding="utf-8")
OPENING = ""
FORGET_LOG_HANDLERS = "import logging; logging.getLogger('openai.agents').handlers.clear()"


@dataclass(frozen=True)
class Row:
    number: str
    sections: tuple[str, ...]
    exercises: tuple[str, ...]

    @property
    def chapter(self):
        return catalogue.find_chapter(self.number)


def rows_in(text):
    rows = re.findall(r"(?m)^\| \d+:\d\d \| (\d\d) \|(.*)\|(.*)\|$", text)
    return [
        Row(number, tuple(re.findall(r"\*(.+?)\*", sections)), tuple(re.findall("`(.+?)`", ids)))
        for number, sections, ids in rows
    ]


ROWS = list(dict.fromkeys(rows_in(PAGE)))
each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.number)


def sections_of(chapter):
    """The cells under each `##` heading, in the lesson's order."""
    sections, title = defaultdict(list), OPENING
    for cell in course_cells(chapter.lesson):
        title = next((text for level, text in cell.headings if level == 2), title)
        sections[title].append(cell)
    return dict(sections)


def defined_in(cells):
    code = "\n".join(cell.source for cell in cells if cell.is_code)
    return set(re.findall(r"(?m)^(?:async def|def|class) (\w+)", code))


def untaught(row):
    """The sections that the row's tasks and hints name, or whose code they name, and it lacks."""
    sections, notebook = sections_of(row.chapter), course_cells(row.chapter.exercises)
    ids = {f"{exercise}-{part}" for exercise in row.exercises for part in ("task", "hints")}
    prose = "\n".join(cell.source for cell in notebook if cell.id in ids).replace("`", "'")
    taught = [cell for title in (OPENING, *row.sections) for cell in sections[title]]
    unknown = set(re.findall(r"'(\w+)", prose)) - defined_in([*taught, *notebook])
    return [
        title
        for title, cells in sections.items()
        if title not in (OPENING, *row.sections)
        and (f'"{title}"' in prose or unknown & defined_in(cells))
    ]


def faults_of(row, kernel):
    lesson, sections = Lesson(row.chapter, kernel), sections_of(row.chapter)
    cells = [cell for title in (OPENING, *row.sections) for cell in sections[title] if cell.is_code]
    lesson.forget()
    return list(lesson.faults(cells))


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One for all the rows, since importing the SDK takes longer than running a row."""
    with guarded_kernel(tmp_path_factory.mktemp("workshop")) as client:
        yield client


def test_every_timed_line_is_a_row_or_has_no_chapter():
    assert len(rows_in(PAGE)) == len(re.findall(r"(?m)^\| *\d+:\d\d *\| *[^ |]", PAGE)) > 20


@each_row
def test_a_row_names_real_sections_in_order_and_real_exercises(row):
    assert row.sections == tuple(each for each in sections_of(row.chapter) if each in row.sections)
    assert set(row.exercises) <= set(row.chapter.exercise_ids)


@each_row
def test_a_row_runs_after_the_opening_alone_and_says_what_is_saved(row, kernel):
    kernel.execute_interactive(FORGET_LOG_HANDLERS, timeout=60)
    assert not faults_of(row, kernel)


@pytest.mark.slow
@each_row
def test_a_row_needs_nothing_that_another_row_left_in_the_process(row, tmp_path):
    with guarded_kernel(tmp_path) as fresh:
        assert not faults_of(row, fresh)


@each_row
def test_a_row_teaches_what_its_exercises_point_to(row):
    assert not untaught(row)


def test_a_missing_section_is_found_by_its_title_or_by_its_code():
    assert untaught(Row("01", (), ("fields-crossed-customers",))) == ["One agent, many customers"]
    assert untaught(Row("03", (), ("output-remodel",))) == ["When the reply does not fit"]


def test_every_chapter_has_its_mistakes_listed():
    assert re.findall(r"(?m)^\| (\d\d) \|", PAGE) == [c.number for c in catalogue.chapters()]
