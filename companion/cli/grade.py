"""The `grade` command."""

import os
import signal
from argparse import Namespace
from pathlib import Path

from companion.cli import Commands
from companion.course import catalogue
from companion.render.errors import CompanionError

_REPORTS = ("json", "csv", "html")


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "grade",
        help="run hand-ins again with the course's own checks",
        description="Runs learners' code with your permissions: it is not a sandbox. "
        "Exits 0 when all passed, 1 when not, and 2 for a wrong call.",
    )
    add = parser.add_argument
    add("folders", metavar="DIR", nargs="+", type=Path, help="a folder named after each learner")
    add("--chapters", metavar="01,04", help="the chapters to grade (default: all)")
    add("--jobs", metavar="N", type=int, help="notebooks at a time (default: one a core, up to 8)")
    add("--timeout", metavar="SECONDS", type=float, default=30, help="for one cell (default: 30)")
    for kind in _REPORTS:
        add(f"--{kind}", metavar="FILE", type=Path, help=f"write the results as {kind.upper()}")
    add("--no-fork", action="store_true", help="start Python afresh for each notebook (slower)")
    parser.set_defaults(run=grade)


def grade(args: Namespace) -> int:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from companion.classroom.grading import grader, handins, reports

    jobs = min(os.cpu_count() or 1, 8) if args.jobs is None else args.jobs
    if jobs < 1 or not args.timeout > 0:
        raise CompanionError("--jobs and --timeout must be more than 0.")
    learners, chapters, files = handins.learners_in(args.folders), _chapters(args), _files(args)
    # A CI job that is cancelled, like a terminal that is closed, must clear up as Ctrl-C does.
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)

    errors = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Grading notebooks", total=len(learners) * len(chapters))
        results = grader.grade(
            learners,
            chapters,
            jobs=jobs,
            seconds=args.timeout,
            fork=not args.no_fork,
            on_notebook=lambda: bar.advance(task),
        )
    try:
        for kind, path in files.items():
            path.write_bytes(getattr(reports, f"as_{kind}")(results))
    finally:
        reports.show(results, Console())
    return 0 if all(result.outcome == "passed" for result in results) else 1


def _chapters(args: Namespace) -> list[catalogue.Chapter]:
    if args.chapters is None:
        return catalogue.chapters()
    names = [name.strip() for name in args.chapters.split(",")]
    if not all(names):
        raise CompanionError("--chapters takes chapters with commas between them, such as 01,04.")
    return list(dict.fromkeys(map(catalogue.find_chapter, names)))


def _files(args: Namespace) -> dict[str, Path]:
    """Looked at before the grading, so that a slip in a name does not cost the wait."""
    files: dict[str, Path] = {kind: path for kind in _REPORTS if (path := getattr(args, kind))}
    if len({path.resolve() for path in files.values()}) < len(files):
        raise CompanionError("Give --json, --csv and --html a file each.")
    for kind, path in files.items():
        if path.is_dir() or path.suffix.lower() == ".ipynb":
            raise CompanionError(f"--{kind} needs the name of a file to write, and not {path}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise CompanionError(f"You do not have permission to write {path}.")
    return files
