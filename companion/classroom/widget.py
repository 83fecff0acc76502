"""The class board, in a notebook."""

import asyncio
from os import PathLike
from pathlib import Path

import ipywidgets

from companion.classroom.room import existing, read_room
from companion.widgets.explorer import Widget


class Board(Widget):
    def __init__(self, folders: list[Path]) -> None:
        self._folders = folders
        self.table = ipywidgets.HTML()
        self.live = ipywidgets.Checkbox(value=True, description="Keep updating", indent=False)
        super().__init__("Class board", [self.live, self.table])
        self.refresh()
        self._task = asyncio.get_running_loop().create_task(self._follow())

    def refresh(self) -> None:
        self.table.value = read_room(self._folders)._repr_html_()

    async def _follow(self) -> None:
        while self.comm is not None:
            await asyncio.sleep(2)
            if self.live.value:
                self.refresh()


def board(*folders: str | PathLike[str]) -> Board:
    """Each folder is a learner's workspace, or holds a workspace for each learner."""
    return Board(existing(folders))
