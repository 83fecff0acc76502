"""The `doctor` command."""

from argparse import Namespace
from pathlib import Path

from companion.cli import Commands
from companion.course import workspace


def register(commands: Commands) -> None:
    parser = commands.add_parser("doctor", help="find what is wrong with the set-up")
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, help=workspace.DEFAULT_HELP)
    parser.set_defaults(run=doctor)


def doctor(args: Namespace) -> int:
    from companion.course.doctor import examine

    findings = examine(workspace.chosen(args.folder))
    for heading, faults in findings.items():
        print(f"{'FAULT' if faults else 'ok':<6}{heading}")
        for fault in faults:
            print(f"      {fault.problem}\n      Fix: {fault.fix}")
    return int(any(findings.values()))
