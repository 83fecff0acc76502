"""The learner's commands: start, status, reset and source."""

from argparse import Namespace
from pathlib import Path

from companion import lab
from companion.cli import Commands, add_workspace
from companion.course import catalogue, home, languages, workspace
from companion.course.status import progress_lines
from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.render.text import printable


def register(commands: Commands) -> None:
    parser = commands.add_parser("start", help=tr("make or update a workspace and open JupyterLab"))
    add_workspace(parser)
    parser.add_argument("--no-launch", action="store_true", help=tr("do not open JupyterLab"))
    about = tr("{codes}; the workspace remembers it", codes=" | ".join(languages.known()))
    parser.add_argument("--language", metavar="CODE", help=about)
    parser.set_defaults(run=start)

    parser = commands.add_parser("status", help=tr("show your progress, and what to do next"))
    add_workspace(parser)
    parser.set_defaults(run=status)

    parser = commands.add_parser("reset", help=tr("back up a chapter, then start it afresh"))
    parser.add_argument("chapter", metavar="CHAPTER", help=tr("such as 1, 01 or 01_agent_fields"))
    add_workspace(parser)
    parser.set_defaults(run=reset)

    parser = commands.add_parser("source", help=tr("show the installed SDK's code for a name"))
    parser.add_argument("name", metavar="NAME", help=tr("such as Agent.clone"))
    parser.set_defaults(run=source)


def start(args: Namespace) -> int:
    folder = workspace.chosen(args.folder)
    notes = workspace.update(folder, args.language)
    notes.append(tr("Your workspace is {folder}", folder=folder))
    print(printable("\n".join(notes)), flush=True)
    home.write(folder)
    return 0 if args.no_launch else lab.launch(folder, home.PAGE)


def status(args: Namespace) -> None:
    print(*progress_lines(_existing(args)), sep="\n")


def reset(args: Namespace) -> None:
    chapter = catalogue.find_chapter(args.chapter)
    backup = workspace.reset(_existing(args), chapter)
    home.write(_existing(args))
    done = tr(
        "{chapter} is as new. Your notebooks and results are in {folder}",
        chapter=chapter.name,
        folder=backup,
    )
    print(printable(done))
    print(tr("If an open notebook still shows your work, choose File > Reload Notebook from Disk."))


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
        raise CompanionError(
            tr("{folder} is not a workspace. `companion start` makes one.", folder=folder)
        )
    return folder
