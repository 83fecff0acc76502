"""Lessons off the straight path: cells run again, and sections run alone."""

import pytest
from lesson_kernel import Lesson, guarded_kernel

from companion.course import catalogue

pytestmark = pytest.mark.slow


@pytest.fixture(params=catalogue.chapters(), ids=lambda chapter: chapter.name)
def lesson(request, tmp_path):
    with guarded_kernel(tmp_path) as client:
        yield Lesson(request.param, client)


def test_each_section_runs_alone_and_each_cell_runs_again(lesson):
    """One test, because starting a kernel takes longer than either half."""
    opening, *sections = lesson.sections()
    faults = []
    # Last first, so that nothing can lean on what an earlier section left in the process.
    for section in reversed(sections):
        lesson.forget()
        faults += [f"Alone: {fault}" for fault in lesson.faults([*opening, *section])]

    lesson.forget()
    cells = [cell for cell in lesson.cells if cell.is_code]
    for cell in cells:
        faults += [f"In order: {fault}" for fault in lesson.faults([cell])]
        faults += [f"Twice: {fault}" for fault in lesson.faults([cell], again=True)]
    faults += [f"Going back: {fault}" for fault in lesson.faults(reversed(cells), again=True)]
    assert not faults, "\n".join(faults)
