"""The `board` command."""

import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from companion.cli import Commands

if TYPE_CHECKING:
    from rich.console import RenderableType


def register(commands: Commands) -> None:
    parser = commands.add_parser("board", help="watch a class: who is where, and who is stuck")
    parser.add_argument(
        "folders", metavar="DIR", nargs="+", type=Path, help="a workspace, or a folder of them"
    )
    parser.add_argument("--once", action="store_true", help="print the board and stop")
    parser.set_defaults(run=board)


def board(args: Namespace) -> None:
    from rich.console import Console
    from rich.live import Live

    from companion.classroom.room import existing

    folders, console = existing(args.folders), Console()
    if args.once or not console.is_terminal:
        console.print(_drawn(folders))
        return
    with Live(console=console, auto_refresh=False) as live:
        while True:
            live.update(_drawn(folders), refresh=True)
            time.sleep(2)


def _drawn(folders: list[Path]) -> "RenderableType":
    from rich import box
    from rich.console import Group
    from rich.table import Column, Table
    from rich.text import Text

    from companion.classroom.room import read_room

    room = read_room(folders)
    if not room.learners:
        return room.as_text()
    drawn = []
    # The mistakes go first, because a live view cuts off what does not fit on the screen.
    for table in reversed(room.tables()):
        columns = (Column(title, overflow="fold") for title in table.header)
        drawn.append(Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True))
        for index, row in enumerate(table.rows):
            drawn[-1].add_row(*map(Text, row), style="bold" if index in table.tinted else None)
    return Group(*drawn)
