"""Lay a hand-in beside the course's notebook: which cells to run, and where the checks go."""

import ast
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from companion.classroom.grading.gists import Cell, course_cells
from companion.course.catalogue import Chapter


@dataclass(frozen=True)
class Check:
    exercise: str
    source: str
    """The course's check cell, whatever the learner has made of theirs."""
    answer: Cell | None
    """The learner's last go at this exercise before the check. It may not be a code cell."""
    untouched: bool


@dataclass(frozen=True)
class _Exercise:
    id: str
    cells: tuple[Cell, ...]
    starter: Cell
    check: Cell
    given: tuple[Cell, ...]
    """The course's code between the check before and this starter."""
    names: frozenset[str]
    """What the check cell hands over."""

    def is_starter(self, cell: Cell) -> bool:
        return cell.gist == self.starter.gist or starter_mark(self.id, cell) in _earlier_starters()


def starter_mark(exercise: str, cell: Cell) -> str:
    """Its line in earlier_starters.txt."""
    return f"{exercise} {zlib.crc32(cell.gist.encode(errors='replace')):08x}"


@cache
def _earlier_starters() -> frozenset[str]:
    """A learner's notebook may be older than the course, and left as it was given all the same."""
    return frozenset(Path(__file__).with_name("earlier_starters.txt").read_text().splitlines())


def plan(chapter: Chapter, cells: Sequence[Cell]) -> list[Cell | Check]:
    """The learner's code in the order of Run All, as far as the last check."""
    exercises = _exercises(chapter)
    present = {cell.gist for cell in cells}
    # A check cell that holds nothing else has no part to play.
    idle = {"", *(exercise.check.gist for exercise in exercises)}
    code = [cell for cell in cells if cell.is_code and cell.gist not in idle]
    # Each step is sorted by the number of a learner's cell, then as before (-1), it or after (1).
    steps: list[tuple[int, int, Cell | Check]] = [(cell.number, 0, cell) for cell in code]
    sections = _sections(exercises, cells)
    supplied = {cell.gist for cell in course_cells(chapter.exercises) if "answer" not in cell.tags}
    for exercise in exercises:
        section = sections[exercise.id]
        first = section[0].number if section else len(cells)
        own = [cell for cell in section if cell.is_code and cell.gist not in idle]
        last = _place_of_check(exercise, own, cells, section[-1].number if section else first)
        check = _check(exercise, [cell for cell in own if cell.number <= last], supplied)
        if check.untouched and (text := _answer_as_text(exercise, section)):
            check = replace(check, answer=text, untouched=False)
        steps.append((last, 1, check))
        for given in exercise.given:
            if not any(given.defines <= cell.defines for cell in code):
                steps.append((first, -1, replace(given, number=0)))
    for cell in course_cells(chapter.exercises):
        if cell.id == "setup" and cell.gist not in present:
            steps.append((-1, -1, replace(cell, number=0)))
    ordered = [step for *_, step in sorted(steps, key=lambda step: step[:2])]
    while not isinstance(ordered[-1], Check):
        ordered.pop()
    return ordered


def _place_of_check(exercise: _Exercise, own: list[Cell], cells: Sequence[Cell], end: int) -> int:
    """Where the learner last checks it, unless that is gone or all their work lies below it."""
    checks = [cell.number for cell in cells if exercise.id in cell.checks]
    answers = [
        cell.number for cell in own if _is_answer(exercise, cell) and not exercise.is_starter(cell)
    ]
    if checks and (not answers or answers[0] <= checks[-1]):
        return checks[-1]
    return answers[-1] if answers else end


def _check(exercise: _Exercise, own: list[Cell], supplied: set[str]) -> Check:
    written = [cell for cell in own if cell.gist not in supplied]
    answers = [cell for cell in written if _is_answer(exercise, cell)]
    answer = next(reversed(answers or [cell for cell in written if not cell.checks]), None)
    untouched = answer is None or (
        exercise.is_starter(answer)
        and not any(cell.defines & answer.defines for cell in own if cell.number > answer.number)
    )
    return Check(exercise.id, exercise.check.source, answer, untouched)


def _answer_as_text(exercise: _Exercise, section: list[Cell]) -> Cell | None:
    """One key turns a code cell into Markdown, and then Run All passes over it."""
    for cell in reversed(section):
        # A task or a hint, in any release or language, may show code of its own.
        if not cell.is_code and not cell.source.startswith(("## ", "<details")):
            code = replace(cell, kind="code")
            if exercise.names & code.defines and not exercise.is_starter(code):
                return cell
    return None


def _is_answer(exercise: _Exercise, cell: Cell) -> bool:
    named = exercise.names & cell.defines
    return bool(named) or cell.id == exercise.starter.id or exercise.is_starter(cell)


def _sections(exercises: Sequence[_Exercise], cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """Each cell belongs to the exercise of the nearest recognisable cell above it."""
    owners = [_recognise(exercises, cell) for cell in cells]
    anchored = {
        owner.id for owner, cell in zip(owners, cells, strict=True) if owner and not cell.checks
    }
    sections: dict[str, list[Cell]] = defaultdict(list)
    current = None
    for owner, cell in zip(owners, cells, strict=True):
        # With ids and prose both gone, only the name that it defines shows whose answer a cell is.
        claims = (
            each
            for each in exercises
            if each.id not in anchored
            and each.names & cell.defines
            and not any(earlier.checks for earlier in sections[each.id])
        )
        current = owner or next(claims, current)
        if current:
            sections[current.id].append(cell)
    return sections


def _recognise(exercises: Sequence[_Exercise], cell: Cell) -> _Exercise | None:
    for matches in (
        [each for each in exercises if each.id in cell.checks],
        [each for each in exercises if any(cell.id == known.id for known in each.cells)],
        [each for each in exercises if any(cell.gist == known.gist for known in each.cells)],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


@cache
def _exercises(chapter: Chapter) -> tuple[_Exercise, ...]:
    by_id = {cell.id: cell for cell in course_cells(chapter.exercises)}
    code = [cell for cell in by_id.values() if cell.is_code and cell.id != "setup"]
    exercises: list[_Exercise] = []
    for id in chapter.exercise_ids:
        task, starter, check = (by_id[f"{id}-{role}"] for role in ("task", "answer", "check"))
        after = exercises[-1].check.number if exercises else 0
        given = tuple(cell for cell in code if after < cell.number < starter.number)
        used = {node.id for node in ast.walk(ast.parse(check.source)) if isinstance(node, ast.Name)}
        names = frozenset(used & starter.defines or used - {"check"})
        cells = (task, *given, starter, check)
        exercises.append(_Exercise(id, cells, starter, check, given, names))
    return tuple(exercises)
