"""The `grade` command."""

import os
import signal
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from companion.cli import Commands
from companion.course import catalogue
from companion.render.errors import CompanionError
from companion.render.messages import tr

if TYPE_CHECKING:
    from companion.classroom.grading.results import Grades


_REPORTS = ("json", "csv", "gradebook", "html")


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "grade",
        help=tr("run hand-ins again with the course's own checks"),
        description=tr(
            "Runs learners' code with your permissions: it is not a sandbox. "
            "Exits 0 when all passed, 1 when not, and 2 for a wrong call."
        ),
    )
    add = parser.add_argument
    what = tr("a folder or zip: a learner's, one that holds those, or a course site's download")
    add("folders", metavar="DIR", nargs="+", type=Path, help=what)
    for option, metavar, kind, text in [
        ("--chapters", "01,04", str, tr("the chapters to grade (default: all)")),
        ("--jobs", "N", int, tr("notebooks at a time (default: one a core, up to 8)")),
        ("--timeout", "SECONDS", float, tr("for one cell (default: 30)")),
        ("--html", "FILE", Path, tr("write a page about the whole class")),
        ("--feedback", "FOLDER", Path, tr("write a page for each learner, of their work alone")),
        ("--gradebook", "FILE", Path, tr("write CSV with a row for each learner")),
        ("--csv", "FILE", Path, tr("write CSV with a row for each answer")),
        ("--json", "FILE", Path, tr("write JSON with a row for each answer")),
    ]:
        add(option, metavar=metavar, type=kind, help=text)
    add("--one-each", action="store_true", help=tr("each DIR is one learner's, whatever it holds"))
    add("--no-fork", action="store_true", help=tr("start Python afresh for each notebook (slower)"))
    parser.set_defaults(run=grade, timeout=30)


def grade(args: Namespace) -> int:
    from rich.console import Console

    from companion.classroom.grading import terminal

    if args.jobs is None:
        args.jobs = min(os.cpu_count() or 1, 8)
    if args.jobs < 1 or not args.timeout > 0:
        raise CompanionError(tr("--jobs and --timeout must be more than 0."))
    chapters, outputs = _chapters(args), _outputs(args)
    # A CI job that is cancelled, like a terminal that is closed, must clear up as Ctrl-C does.
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)

    grades = _graded(args, chapters, outputs)
    try:
        _write(grades, outputs)
    finally:
        terminal.show(grades, Console())
    return 0 if grades.all_passed else 1


def _graded(
    args: Namespace, chapters: list[catalogue.Chapter], outputs: dict[str, Path]
) -> "Grades":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from companion.classroom.grading import files, grader, isolation, learners

    errors = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    with isolation.scratch_folder() as scratch, bar:
        task = bar.add_task(tr("Grading notebooks"), total=None)
        opener = files.Opener(Path(scratch), ignoring=outputs.values())
        roll = learners.call_roll(args.folders, opener, one_each=args.one_each)
        bar.update(task, total=len(roll.learners) * len(chapters))
        return grader.grade(
            roll,
            chapters,
            jobs=args.jobs,
            seconds=args.timeout,
            fork=not args.no_fork,
            on_notebook=lambda: bar.advance(task),
        )


def _write(grades: "Grades", outputs: dict[str, Path]) -> None:
    from companion.classroom.grading import pages, reports

    forms = (reports.as_json, reports.as_csv, reports.as_gradebook, pages.as_html)
    for kind, form in zip(_REPORTS, forms, strict=True):
        if kind in outputs:
            outputs[kind].write_bytes(form(grades))
    if folder := outputs.get("feedback"):
        folder.mkdir(exist_ok=True)
        for name, page in pages.feedback(grades):
            (folder / name).write_bytes(page)


def _chapters(args: Namespace) -> list[catalogue.Chapter]:
    if args.chapters is None:
        return catalogue.chapters()
    names = [name.strip() for name in args.chapters.split(",")]
    if not all(names):
        raise CompanionError(
            tr("--chapters takes chapters with commas between them, such as 01,04.")
        )
    return list(dict.fromkeys(map(catalogue.find_chapter, names)))


def _outputs(args: Namespace) -> dict[str, Path]:
    """Looked at before the grading, so that a slip in a name does not cost the wait."""
    outputs = {kind: path for kind in (*_REPORTS, "feedback") if (path := getattr(args, kind))}
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise CompanionError(tr("Give the reports a file each."))
    for kind, path in outputs.items():
        if kind == "feedback":
            # The search for hand-ins passes over it.
            if path.is_file() or any(each.suffix != ".html" for each in path.glob("[!.]*")):
                raise CompanionError(
                    tr("--feedback needs a folder for its pages alone, and not {path}.", path=path)
                )
        elif path.is_dir() or path.suffix.lower() in (".ipynb", ".zip"):
            raise CompanionError(
                tr(
                    "--{option} needs the name of a file to write, and not {path}.",
                    option=kind,
                    path=path,
                )
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise CompanionError(tr("You do not have permission to write {path}.", path=path))
    return outputs
