"""The `new` command."""

from argparse import Namespace
from pathlib import Path

from companion.cli import Commands
from companion.course.starter import write_project
from companion.render.messages import tr


def register(commands: Commands) -> None:
    parser = commands.add_parser("new", help=tr("write the support desk as a project of your own"))
    parser.add_argument("folder", metavar="DIR", type=Path, help=tr("a new or empty folder"))
    parser.set_defaults(run=new)


def new(args: Namespace) -> None:
    write_project(args.folder)
    print(
        tr(
            "The support desk is in {folder}. There, `uv run desk` serves it and `uv run pytest` "
            "tests it. Its README.md says what to read first.",
            folder=args.folder,
        )
    )
