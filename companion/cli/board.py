"""The `board` command."""

import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from companion.cli import Commands
from companion.render.messages import tr

if TYPE_CHECKING:
    from rich.console import RenderableType

    from companion.classroom.room import Room


def register(commands: Commands) -> None:
    parser = commands.add_parser("board", help=tr("watch a class: who is where, and who is stuck"))
    parser.add_argument(
        "folders", metavar="DIR", nargs="+", type=Path, help=tr("a workspace, or a folder of them")
    )
    parser.add_argument("--once", action="store_true", help=tr("print the board and stop"))
    parser.set_defaults(run=board)


def board(args: Namespace) -> None:
    from rich.console import Console
    from rich.live import Live

    from companion.classroom.board_view import BoardView
    from companion.classroom.room import existing, read_room

    folders, console = existing(args.folders), Console()
    if args.once or not console.is_terminal:
        print(BoardView(read_room(folders)))
        return
    # On a screen of its own, so that no stale board is left behind when it stops.
    with Live(console=console, auto_refresh=False, screen=True) as live:
        while True:
            live.update(drawn(read_room(folders)), refresh=True)
            time.sleep(2)


def drawn(room: "Room") -> "RenderableType":
    """What matters most comes first, because a small window cuts off the end."""
    from rich.cells import set_cell_size
    from rich.columns import Columns
    from rich.console import Group
    from rich.text import Text

    from companion.classroom.board_view import BoardView
    from companion.classroom.room import State

    view, styles = BoardView(room), {State.STUCK: "bold red", State.TRYING: "yellow"}
    mistakes = (
        Text.assemble((who, "bold"), f"  {exercise}  {wording}")
        for who, exercise, wording in view.mistakes().rows
    )
    tiles = (
        Text(" ".join(map(set_cell_size, tile, (12, 2, 20, 21))), styles.get(learner.state, ""))
        for learner, tile in zip(room.learners, view.tiles(), strict=True)
    )
    grid = Columns(tiles, padding=(0, 2), column_first=True)
    return Group(Text(view.headline(), "bold"), "", *mistakes, "", grid, Text(view.footnote()))
