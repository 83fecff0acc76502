"""Reset a chapter from a notebook."""

from pathlib import Path

import ipywidgets

from companion.course import catalogue, home, outline, workspace
from companion.course.whereabouts import present_workspace
from companion.render import Note
from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.widgets.explorer import Widget


class ResetChapter(Widget):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        options = [(f"{c.number} {outline.title(c)}", c) for c in catalogue.chapters()]
        self.chapter = ipywidgets.Dropdown(options=options, value=None)
        self.button = ipywidgets.Button(
            description=tr("Back up and reset"), disabled=True, layout={"width": "auto"}
        )
        self.message = ipywidgets.HTML()
        self._say(tr("Close the chapter's two notebooks, and then choose it here."))
        self.chapter.observe(self._choose, "value")
        self.button.on_click(self._reset)
        controls = ipywidgets.HBox([self.chapter, self.button])
        super().__init__(tr("Reset a chapter"), [self.message, controls])

    def _choose(self, change: object) -> None:
        self.button.disabled = self.chapter.value is None

    def _reset(self, button: object) -> None:
        chapter, self.chapter.value = self.chapter.value, None
        if chapter is None:
            return
        try:
            backup = workspace.reset(self._folder, chapter)
            home.write(self._folder)
        except (OSError, CompanionError) as error:
            self._say(tr("The reset did not finish: {why}", why=error))
            return
        self._say(
            tr(
                "{chapter} is as new. Your notebooks and results are in {backup}.",
                chapter=chapter.name,
                backup=backup.relative_to(self._folder).as_posix(),
            )
        )

    def _say(self, sentence: str) -> None:
        self.message.value = Note(sentence)._repr_html_()


def reset_chapter() -> ResetChapter:
    """A list of the chapters, and a button that backs one up and starts it afresh."""
    if not (folder := present_workspace()):
        raise CompanionError(tr("This notebook is not in a workspace, so it has nothing to reset."))
    return ResetChapter(folder)
