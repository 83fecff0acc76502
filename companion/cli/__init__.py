"""The `companion` command. Each module here adds its subcommands through `register`.

Those modules import anything slow, the SDK above all, inside the command that needs it.
"""

import argparse
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TypeAlias

from companion.render.errors import CompanionError

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="companion", description="A Jupyter course on the OpenAI Agents SDK."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}").register(commands)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(args.run(args) or 0)
    except (CompanionError, OSError) as error:
        print(f"companion: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
