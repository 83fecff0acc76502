"""The class board, in a notebook."""

import asyncio
from os import PathLike
from pathlib import Path

import ipywidgets
from markupsafe import Markup

from companion.classroom.board_view import BoardView
from companion.classroom.room import existing, read_room
from companion.render import Note, View
from companion.render.messages import tr
from companion.widgets.explorer import Widget

# A dead kernel can say nothing. So each update carries a warning that the browser reveals after
# ten seconds, unless the next update has replaced it.
_WARNING = Markup(
    "<style>@keyframes companion-stale {{ to {{ visibility: visible }} }}</style>"
    '<div style="position:absolute;inset:0 0 auto;padding:2px 8px;font-weight:bold;color:white;'
    'background:#be1e2d;visibility:hidden;animation:companion-stale 0s 10s forwards" '
    'data-update="{}">{}</div>'
)


class Board(Widget):
    def __init__(self, folders: list[Path]) -> None:
        self._folders, self._updates = folders, 0
        self.table = ipywidgets.HTML()
        self.live = ipywidgets.Checkbox(value=True, description=tr("Keep updating"), indent=False)
        super().__init__(tr("Class board"), [self.table, self.live])
        self.refresh()
        self._task = asyncio.get_running_loop().create_task(self._follow())

    def refresh(self) -> None:
        try:
            view: View = BoardView(read_room(self._folders))
        except OSError as error:
            view = Note(tr("The class's folders cannot be read: {why}", why=error), strong=True)
        self._updates += 1
        warning = _WARNING.format(
            self._updates, tr("This board has stopped updating. Run its cell again.")
        )
        self.table.value = f'<div style="position:relative">{warning}{view._repr_html_()}</div>'

    async def _follow(self) -> None:
        while self.comm is not None:
            await asyncio.sleep(2)
            if self.live.value:
                self.refresh()


def board(*folders: str | PathLike[str]) -> Board:
    """Each folder is a learner's workspace, or holds a workspace for each learner."""
    return Board(existing(folders))
