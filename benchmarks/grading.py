"""Time `companion grade` against nbval and nbgrader on the same hand-ins, then on a larger class.

The hand-ins are simulated: each answer is drawn from the reference, the starter, and the right and
wrong answers in tests/answers/. Prints the Markdown table of docs/grading.md. nbgrader is no
dependency of the course: install it in an environment of its own, and name its command.
"""

import argparse
import json
import os
import platform
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import psutil

from companion.course import catalogue, fences, workspace
from companion.course.cells import course_cells, read_cells

HEADLINES = {"Not yet": "wrong", "Crashed": "crashed", "Timed out": "timed_out"}
PYTHON = (sys.executable, "-m")
Verdicts = dict[tuple[str, str], str]


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float


def possible_answers(chapter: catalogue.Chapter) -> dict[str, list[str]]:
    sources = {cell.id: cell.source for cell in read_cells(chapter.solutions)}
    path = catalogue.ROOT / "tests" / "answers" / f"{chapter.name}.toml"
    cases = tomllib.loads(path.read_text(encoding="utf-8"))
    answers = {}
    for id in chapter.exercise_ids:
        fenced = sources[f"{id}-answer"]
        reference, starter = fences.reference(fenced), fences.starter(fenced)
        answers[id] = [reference] * 3 + [starter]
        for case in cases[id]["wrong"] + cases[id].get("right", []):
            text = f"{starter}\n{case['code']}" if "code" in case else reference
            for old, new in case.get("edit", []):
                text = text.replace(old, new)
            # Both graders would spend the same five seconds waiting for one of these.
            if case.get("outcome") != "timed_out":
                answers[id].append(text)
    return answers


def make_class(root: Path, chapter: catalogue.Chapter, size: int) -> list[dict[str, str]]:
    """Each learner's answers. No two learners have the same set."""
    options, draw = possible_answers(chapter), random.Random(1)
    learners: list[dict[str, str]] = []
    for _ in range(size * 100):
        answers = {id: draw.choice(choices) for id, choices in options.items()}
        if answers not in learners and len(learners) < size:
            learners.append(answers)
    if len(learners) < size:
        sys.exit(f"{chapter.name} has too few answers for {size} different hand-ins.")
    for number, answers in enumerate(learners):
        write_with(answers, chapter.exercises, root / name_of(number))
    (root / "pytest.ini").write_bytes((workspace.SCAFFOLD / "pytest.ini").read_bytes())
    return learners


def write_with(answers: dict[str, str], blank: Path, folder: Path) -> None:
    notebook = nbformat.read(blank, 4)
    for cell in notebook.cells:
        if cell.id.endswith("-answer"):
            cell.source = answers[cell.id.removesuffix("-answer")]
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / blank.name)


def name_of(number: int) -> str:
    return f"learner{number:04}"


def measure(root: Path, *command: str, **settings: str) -> Measured:
    """Memory is the peak over the whole process tree, with shared pages counted once on Linux."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        command, cwd=root, env=environment | settings, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            top = psutil.Process(process.pid)
            uses = [each.memory_full_info() for each in (top, *top.children(recursive=True))]
            peak = max(peak, sum(getattr(use, "pss", use.rss) for use in uses))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.25)
    if process.returncode not in (0, 1):
        sys.exit(f"{command[:3]} exited with status {process.returncode}.")
    return Measured(time.perf_counter() - started, peak / 2**20)


def grade(
    root: Path, chapter: catalogue.Chapter, size: int, *more: str
) -> tuple[Measured, Verdicts]:
    options = ("--chapters", chapter.number, "--jobs", "1", "--json", "grades.json", *more)
    measured = measure(root, *PYTHON, "companion", "grade", *map(name_of, range(size)), *options)
    results = json.loads((root / "grades.json").read_bytes())["results"]
    return measured, {(each["learner"], each["exercise"]): each["outcome"] for each in results}


def nbval(root: Path, chapter: catalogue.Chapter, size: int) -> tuple[Measured, Verdicts]:
    options = ("--nbval-lax", "--color=no", "--junitxml=nbval.xml")
    measured = measure(root, *PYTHON, "pytest", *options, *map(name_of, range(size)))
    ids = [cell.id for cell in course_cells(chapter.exercises) if cell.is_code]
    verdicts = {}
    for case in ElementTree.parse(root / "nbval.xml").iter("testcase"):
        id = ids[int(case.attrib["name"].removeprefix("Cell "))]
        if id.endswith("-check"):
            learner = case.attrib["classname"].partition(".")[0]
            verdicts[learner, id.removesuffix("-check")] = outcome_of(case.findtext("failure"))
    return measured, verdicts


def nbgrader(
    command: str, chapter: catalogue.Chapter, learners: list[dict[str, str]]
) -> tuple[Measured, Verdicts]:
    """The check cells are its tests, and its kernel is this Python. Only `autograde` is timed."""
    with tempfile.TemporaryDirectory() as folder:
        root, name = Path(folder), chapter.exercises.name
        for each in ("kernels/course", "source/work"):
            (root / each).mkdir(parents=True)
        start = [*PYTHON, "ipykernel_launcher", "-f", "{connection_file}"]
        kernel = {"name": "course", "display_name": "Course", "language": "python"}
        (root / "kernels/course/kernel.json").write_text(json.dumps({**kernel, "argv": start}))
        (root / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'course'")
        notebook = nbformat.read(chapter.exercises, 4)
        notebook.metadata.kernelspec = kernel
        for cell in notebook.cells:
            test, answer = cell.id.endswith("-check"), cell.id.endswith("-answer")
            if test or answer:
                role = {"grade": test, "locked": test, "solution": answer, "task": False}
                cell.metadata.nbgrader = {"schema_version": 3, "grade_id": cell.id, **role}
                cell.metadata.nbgrader.update({"points": 1} if test else {})
        nbformat.write(notebook, root / "source/work" / name)
        # It starts alembic by name, which must be the one that was installed with it.
        search = os.pathsep.join([os.path.dirname(command), os.environ["PATH"]])
        run = partial(measure, root, command, PATH=search, JUPYTER_PATH=folder)
        run("generate_assignment", "work", "--quiet")
        for number, answers in enumerate(learners):
            submitted = root / "submitted" / name_of(number) / "work"
            write_with(answers, root / "release/work" / name, submitted)
        measured = run("autograde", "work", "--quiet")
        verdicts = {}
        for path in root.glob(f"autograded/*/work/{name}"):
            for cell in nbformat.read(path, 4).cells:
                if cell.id.endswith("-check"):
                    errors = (out.evalue for out in cell.outputs if out.output_type == "error")
                    outcome = outcome_of(next(errors, None))
                    verdicts[path.parts[-3], cell.id.removesuffix("-check")] = outcome
    return measured, verdicts


def outcome_of(failure: str | None) -> str:
    if failure is None:
        return "passed"
    headline = re.search(r"^(Not yet|Crashed|Timed out|Not started): ", failure, re.M)
    return HEADLINES.get(headline[1], "unattempted") if headline else "crashed"


def starters_in(chapter: catalogue.Chapter, learners: list[dict[str, str]]) -> set[tuple[str, str]]:
    sources = {cell.id: cell.source for cell in course_cells(chapter.exercises)}
    return {
        (name_of(number), id)
        for number, answers in enumerate(learners)
        for id, answer in answers.items()
        if answer == sources[f"{id}-answer"]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chapter", default="02")
    parser.add_argument("--small", type=int, default=30, help="hand-ins to compare on")
    parser.add_argument("--nbgrader", default="nbgrader", metavar="COMMAND")
    parser.add_argument("--large", type=int, default=300, help="hand-ins in the larger class")
    args = parser.parse_args()
    chapter, small, large = catalogue.find_chapter(args.chapter), args.small, args.large
    if not (rival := shutil.which(args.nbgrader)):
        sys.exit("Install nbgrader in an environment of its own, and give --nbgrader its command.")
    rival = os.path.abspath(rival)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        learners = make_class(root, chapter, max(small, large))
        # So that no side pays for compiling bytecode or for a cold disk.
        grade(root, chapter, 1)
        nbval(root, chapter, 1)
        nbgrader(rival, chapter, learners[:1])
        by_nbval, nbvals = nbval(root, chapter, small)
        by_nbgrader, nbgraders = nbgrader(rival, chapter, learners[:small])
        forked, ours = grade(root, chapter, small)
        spawned, portable = grade(root, chapter, small, "--no-fork")
        larger, _ = grade(root, chapter, large)

    print(
        "| Command | Hand-ins | Seconds | Seconds each | Times nbgrader | Times nbval | Peak MB |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for command, size, run in [
        ("nbgrader autograde", small, by_nbgrader),
        ("pytest --nbval-lax", small, by_nbval),
        ("companion grade --jobs 1", small, forked),
        ("companion grade --jobs 1", large, larger),
        ("companion grade --jobs 1 --no-fork", small, spawned),
    ]:
        each = run.seconds / size
        ratios = (f"{other.seconds / small / each:.1f}" for other in (by_nbgrader, by_nbval))
        figures = " | ".join([f"{run.seconds:.1f}", f"{each:.2f}", *ratios])
        print(f"| `{command}` | {size} | {figures} | {run.megabytes:.0f} |")

    # A check sees only an object, so it calls an untouched repair wrong. The grader sees the cell.
    starters = starters_in(chapter, learners)
    expected = {
        key: "unattempted" if key in starters and outcome == "wrong" else outcome
        for key, outcome in nbvals.items()
    }
    different = [
        key
        for key in ours
        if not ours[key] == portable[key] == expected.get(key) or nbgraders.get(key) != nbvals[key]
    ]
    print(
        f"\nChapter {chapter.number}; {len(ours) - len(different)} of {len(ours)} verdicts agree. "
        f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}."
    )
    if different:
        sys.exit(f"These differ: {different}")


if __name__ == "__main__":
    main()
