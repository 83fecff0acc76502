"""The `audit` command."""

import inspect
import os
import sys
from argparse import Namespace
from importlib import import_module
from typing import Any

from companion.cli import Commands
from companion.render.errors import CompanionError, did_you_mean
from companion.render.messages import tr


def register(commands: Commands) -> None:
    parser = commands.add_parser("audit", help=tr("check a graph of agents, with no model call"))
    parser.add_argument(
        "agent",
        metavar="MODULE:NAME",
        help=tr("the starting agent, or a function of no arguments that builds it: desk:triage"),
    )
    parser.add_argument(
        "--run-config", metavar="MODULE:NAME", help=tr("the RunConfig that runs use")
    )
    parser.add_argument("--strict", action="store_true", help=tr("exit 1 on a warning too"))
    parser.set_defaults(run=audit)


def audit(args: Namespace) -> int:
    import companion

    # An installed command has its own folder on the path, where `python` would have this one.
    sys.path.insert(0, os.getcwd())
    report = companion.audit(_built(args.agent), args.run_config and _built(args.run_config))
    print(report)
    return 1 if (report.findings if args.strict else report.errors) else 0


def _built(address: str) -> Any:
    import asyncio

    from companion.auditing.walk import built

    value = _load(address)
    try:
        return asyncio.run(value()) if inspect.iscoroutinefunction(value) else built(value)
    except CompanionError:
        raise
    except (Exception, SystemExit) as error:
        message = tr("Calling {name} raised {error}.", name=address, error=_said(error))
        raise CompanionError(message) from error


def _load(address: str) -> object:
    module, _, name = address.rpartition(":")
    if not module or not name:
        raise CompanionError(
            tr("Expected MODULE:NAME, as in desk:triage, not {given!r}.", given=address)
        )
    try:
        value: object = import_module(module)
    # A module that calls sys.exit(0) must not pass for a clean audit.
    except (Exception, SystemExit) as error:
        message = tr("Importing {module} raised {error}.", module=module, error=_said(error))
        if module.endswith(".py") or "/" in module or "\\" in module:
            message += " " + tr("Name it as `import` would, with dots and no .py.")
        raise CompanionError(message) from error
    for part in name.split("."):
        if not hasattr(value, part):
            message = tr("{module} has no {name}.", module=module, name=name)
            raise CompanionError(message + did_you_mean(part, dir(value)))
        value = getattr(value, part)
    return value


def _said(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
