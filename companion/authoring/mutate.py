"""Break each reference answer in many small ways, and list the breaks that its check lets through.

A survivor that breaks nothing the task asks for is recorded in the chapter's tests/answers/ file:

    [exercise-id.harmless]
    "the label that this command prints" = "Why the answer is still right."
"""

import argparse
import json
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from companion.authoring.mutants import mutants
from companion.authoring.rehearse import answer_from, cell_source
from companion.checking.console import contained
from companion.checking.judge import judge
from companion.checking.registry import lookup
from companion.course import catalogue, fences

GOAL = 0.95


@dataclass(frozen=True)
class Tally:
    exercise: str
    mutants: int
    survivors: tuple[str, ...]


def tally(exercise: str) -> Tally:
    cell = cell_source(exercise, "answer")
    if not _passes(exercise, fences.reference(cell)):
        raise RuntimeError(
            f"The reference for {exercise} fails, so its mutants would prove nothing."
        )
    broken = list(mutants(fences.reference(cell), fences.answer_lines(cell)))
    survivors = (mutant.label for mutant in broken if _passes(exercise, mutant.source))
    return Tally(exercise, len(broken), tuple(survivors))


def _passes(exercise: str, source: str) -> bool:
    try:
        with contained():
            answer = answer_from(exercise, source)
    except Exception:
        return False
    return judge(exercise, answer).outcome == "passed"


def _harmless(exercise: str) -> dict[str, str]:
    path = catalogue.ROOT / "tests" / "answers" / f"{catalogue.chapter_of(exercise).name}.toml"
    answers = tomllib.loads(path.read_text(encoding="utf-8"))
    return dict(answers.get(exercise, {}).get("harmless", {}))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="chapters or exercise ids (default: all)")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--harmless", action="store_true", help="list those survivors as well")
    args = parser.parse_args()
    exercises = [
        id
        for chapter in catalogue.chapters()
        for id in chapter.exercise_ids
        if not args.names or {id, chapter.number, chapter.name} & set(args.names)
        if lookup(id).form in ("repair", "build")
    ]
    if not exercises:
        parser.error("no repair or build exercise has such a name")

    total = survived = excused = 0
    with ProcessPoolExecutor(args.jobs) as pool:
        for result in pool.map(tally, exercises):
            harmless = _harmless(result.exercise)
            print(f"{result.exercise}: {result.mutants} mutants, {len(result.survivors)} survived")
            for label in result.survivors:
                if label not in harmless:
                    print(f"  SURVIVED {json.dumps(label, ensure_ascii=False)}")
                elif args.harmless:
                    print(f"  harmless: {label}: {harmless[label]}")
            total += result.mutants
            survived += len(result.survivors)
            excused += len(harmless.keys() & set(result.survivors))
    caught = total - survived
    print(f"\n{caught} of {total} mutants failed their check ({caught / total:.1%}).")
    print(f"Leaving out {excused} recorded as harmless: {caught / (total - excused):.1%}.")
    return int(caught < GOAL * (total - excused))


if __name__ == "__main__":
    sys.exit(main())
