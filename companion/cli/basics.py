"""The learner's commands: start, status, reset and source."""

from argparse import Namespace
from pathlib import Path

from companion import lab
from companion.cli import Commands
from companion.course import catalogue, progress, workspace
from companion.render.errors import CompanionError


def register(commands: Commands) -> None:
    parser = commands.add_parser("start", help="make or update a workspace and open JupyterLab")
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, help=workspace.DEFAULT_HELP)
    parser.add_argument("--no-launch", action="store_true", help="do not open JupyterLab")
    parser.set_defaults(run=start)

    parser = commands.add_parser("status", help="show your progress, and what to do next")
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, help=workspace.DEFAULT_HELP)
    parser.set_defaults(run=status)

    parser = commands.add_parser("reset", help="back up a chapter, then start it afresh")
    parser.add_argument("chapter", metavar="CHAPTER", help="such as 1, 01 or 01_agent_fields")
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, help=workspace.DEFAULT_HELP)
    parser.set_defaults(run=reset)

    parser = commands.add_parser("source", help="show the installed SDK's code for a name")
    parser.add_argument("name", metavar="NAME", help="such as Agent.clone")
    parser.set_defaults(run=source)


def start(args: Namespace) -> int:
    folder = workspace.chosen(args.folder)
    print(*workspace.update(folder), f"Your workspace is {folder}", sep="\n", flush=True)
    if args.no_launch:
        return 0
    chapter, _ = _next_up(folder) or (catalogue.chapters()[0], "")
    return lab.launch(folder, f"notebooks/{chapter.name}.ipynb")


def status(args: Namespace) -> None:
    folder = _existing(args)
    passed = total = 0
    for chapter in catalogue.chapters():
        outcomes = {exercise: _outcome(folder, exercise) for exercise in chapter.exercise_ids}
        done = list(outcomes.values()).count("passed")
        failing = [
            id for id, outcome in outcomes.items() if outcome not in ("passed", "unattempted")
        ]
        note = f"not yet: {', '.join(failing)}" if failing else ""
        print(f"{chapter.name:<26}{done:>2} of {len(outcomes):<4}{note}".rstrip())
        passed, total = passed + done, total + len(outcomes)
    print(f"\n{passed} of {total} exercises passed.")
    if next_up := _next_up(folder):
        chapter, exercise = next_up
        print(f"Next: {exercise} in exercises/{chapter.name}.ipynb")
        print(f"Its lesson: notebooks/{chapter.name}.ipynb")


def reset(args: Namespace) -> None:
    chapter = catalogue.find_chapter(args.chapter)
    backup = workspace.reset(_existing(args), chapter)
    print(f"{chapter.name} is as new. Your notebooks and results are in {backup}")
    print("If a notebook is open, choose File > Reload Notebook from Disk.")


def source(args: Namespace) -> None:
    from rich.console import Console
    from rich.syntax import Syntax

    import companion

    excerpt, console = companion.source(args.name), Console()
    if not console.is_terminal:
        print(excerpt)
        return
    print(repr(excerpt))
    code, first = excerpt.text.rstrip(), excerpt.first_line
    console.print(
        Syntax(
            code, "python", theme="ansi_dark", line_numbers=True, start_line=first, word_wrap=True
        )
    )


def _existing(args: Namespace) -> Path:
    folder = workspace.chosen(args.folder)
    if not (folder / workspace.MANIFEST).is_file():
        raise CompanionError(f"{folder} is not a workspace. `companion start` makes one.")
    return folder


def _outcome(folder: Path, exercise: str) -> str:
    result = progress.read(folder, exercise)
    return result.outcome if result else "unattempted"


def _next_up(folder: Path) -> tuple[catalogue.Chapter, str] | None:
    pairs = ((chapter, id) for chapter in catalogue.chapters() for id in chapter.exercise_ids)
    return next(((chapter, id) for chapter, id in pairs if _outcome(folder, id) != "passed"), None)
