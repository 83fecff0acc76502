"""The `doctor` command."""

import sys
from argparse import Namespace

from companion.cli import Commands, add_workspace
from companion.course import workspace
from companion.render.messages import tr
from companion.render.text import padded, printable


def register(commands: Commands) -> None:
    parser = commands.add_parser("doctor", help=tr("find what is wrong with the set-up"))
    add_workspace(parser)
    parser.set_defaults(run=doctor)


def doctor(args: Namespace) -> int:
    from companion.course.doctor import examine

    findings = examine(workspace.chosen(args.folder))
    for heading, faults in findings.items():
        print(padded(tr("FAULT") if faults else tr("ok"), 6) + heading)
        for fault in faults:
            for line in (fault.problem, tr("Fix: {fix}", fix=fault.fix)):
                print(" " * 6 + printable(line))
    print()
    print(
        tr(
            "In VS Code or another editor, choose this Python as the kernel: {python}",
            python=sys.executable,
        )
    )
    return int(any(findings.values()))
