"""How the chapters are grouped into parts, and some short routes through them."""

from collections.abc import Iterator

from companion.course import catalogue
from companion.course.catalogue import Chapter
from companion.course.cells import course_cells
from companion.render.messages import phrase

_PARTS = (
    (phrase("Part I: the Agent"), range(0, 9)),
    (phrase("Part II: in production"), range(9, 17)),
    (phrase("Part III: ship it"), range(17, 20)),
    (phrase("Part IV: beyond one chat"), range(20, 100)),
)
_ROUTES = (
    (phrase("An afternoon: read the lessons on the main parts of an agent."), (0, 3, 5, 6, 7)),
    (
        phrase("Ship next week: what a service needs before customers use it."),
        (0, 5, 7, 9, 11, 15, 17, 18, 19),
    ),
    (phrase("Read the source: learn to settle a question about the SDK."), (0, 1, 4, 8, 16)),
)


def parts() -> Iterator[tuple[str, list[Chapter]]]:
    for name, numbers in _PARTS:
        if chapters := [each for each in catalogue.chapters() if int(each.number) in numbers]:
            yield name(), chapters


def routes() -> Iterator[tuple[str, list[Chapter]]]:
    for name, numbers in _ROUTES:
        yield name(), [each for each in catalogue.chapters() if int(each.number) in numbers]


def title(chapter: Chapter) -> str:
    headings = (text for cell in course_cells(chapter.lesson) for _, text in cell.headings)
    return next(headings, chapter.name)


def tasks(chapter: Chapter) -> dict[str, str]:
    """The heading of each exercise, by its id."""
    cells = {cell.id: cell for cell in course_cells(chapter.exercises)}
    found = {id: cells[f"{id}-task"].headings for id in chapter.exercise_ids}
    return {id: headings[0][1] if headings else id for id, headings in found.items()}
