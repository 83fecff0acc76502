"""The `companion` command. Each module here adds its subcommands through `register`.

Those modules import anything slow, the SDK above all, inside the command that needs it.
"""

import argparse
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TypeAlias

from companion.course import workspace
from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.render.text import printable

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_workspace(parser: argparse.ArgumentParser) -> None:
    about = tr("the workspace (default: the one you are in, or else your usual one)")
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, help=about)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="companion", description=tr("A Jupyter course on the OpenAI Agents SDK.")
    )
    commands = parser.add_subparsers(title=tr("commands"), metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        workspace.speak_as(workspace.chosen(None))
        args = _parser().parse_args(argv)
        if getattr(args, "folder", None):
            workspace.speak_as(workspace.chosen(args.folder))
        return int(args.run(args) or 0)
    except (CompanionError, OSError) as error:
        print(printable(f"companion: {error}"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
