"""The `audit` command."""

import os
import sys
from argparse import Namespace
from importlib import import_module

from companion.cli import Commands
from companion.render.errors import CompanionError, did_you_mean


def register(commands: Commands) -> None:
    parser = commands.add_parser("audit", help="check a graph of agents, with no model call")
    parser.add_argument(
        "agent", metavar="MODULE:NAME", help="the starting agent, as in desk:triage"
    )
    parser.add_argument("--run-config", metavar="MODULE:NAME", help="the RunConfig that runs use")
    parser.set_defaults(run=audit)


def audit(args: Namespace) -> int:
    import companion

    # An installed command has its own folder on the path, where `python` would have this one.
    sys.path.insert(0, os.getcwd())
    report = companion.audit(_load(args.agent), args.run_config and _load(args.run_config))
    print(report)
    return 1 if report.errors else 0


def _load(address: str) -> object:
    module, _, name = address.rpartition(":")
    if not module or not name:
        raise CompanionError(f"Expected MODULE:NAME, as in desk:triage, not {address!r}.")
    try:
        value: object = import_module(module)
    # A module that calls sys.exit(0) must not pass for a clean audit.
    except (Exception, SystemExit) as error:
        is_path = module.endswith(".py") or "/" in module or "\\" in module
        advice = " Name it as `import` would, with dots and no .py." if is_path else ""
        message = f"Importing {module} raised {type(error).__name__}: {error}.{advice}"
        raise CompanionError(message) from error
    for part in name.split("."):
        if not hasattr(value, part):
            raise CompanionError(f"{module} has no {name}.{did_you_mean(part, dir(value))}")
        value = getattr(value, part)
    return value
