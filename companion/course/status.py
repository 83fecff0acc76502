"""A workspace's progress as text, for a terminal."""

from collections.abc import Iterator
from pathlib import Path

from companion.course import catalogue, progress
from companion.render.messages import all_of, tr


def progress_lines(folder: Path) -> Iterator[str]:
    results = progress.read_all(folder)
    for chapter in catalogue.chapters():
        own = [results[id] for id in chapter.exercise_ids]
        count = tr("{passed:>2} of {total}", passed=sum(r.passed for r in own), total=len(own))
        failing = [r.exercise for r in own if r.attempts and not r.passed]
        note = tr("not yet: {exercises}", exercises=all_of(failing)) if failing else ""
        yield f"{chapter.name:<26}{count:<10}{note}".rstrip()
    passed = sum(result.passed for result in results.values())
    yield ""
    yield tr("{passed} of {total} exercises passed.", passed=passed, total=len(results))
    if helped := [r.exercise for r in results.values() if r.passed and r.saw_solution]:
        yield tr("Passed after you saw the solution: {exercises}", exercises=all_of(helped))
    if exercise := progress.next_up(results):
        name = catalogue.chapter_of(exercise).name
        yield tr("Next: {exercise} in {file}", exercise=exercise, file=f"exercises/{name}.ipynb")
        yield tr("Its lesson: {file}", file=f"notebooks/{name}.ipynb")
