"""The buttons on which a learner commits to a prediction, and the reply once the cell has run."""

import textwrap
from typing import Any

import ipywidgets
from IPython.core.getipython import get_ipython
from IPython.display import display

from companion.course import catalogue
from companion.course.cells import course_cells
from companion.course.predictions import Prediction, predictions_in
from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.widgets.explorer import Widget

_waiting: dict[str, "Guess"] = {}
"""By the id of the cell that will settle each."""


class Guess(Widget):
    def __init__(self, prediction: Prediction) -> None:
        self.prediction = prediction
        self.buttons = ipywidgets.ToggleButtons(
            options=list(prediction.choices), value=None, style={"button_width": "4em"}
        )
        self.prompt = ipywidgets.Label(tr("Choose your answer."))
        self.buttons.observe(self._commit, "value")
        super().__init__(tr("Your answer"), [ipywidgets.HBox([self.buttons, self.prompt])])
        self.add_class("companion-guess")

    def reply(self) -> str:
        chosen = self.buttons.value
        if chosen == self.prediction.right:
            verdict = tr("**You chose {letter}, and you were right.**", letter=chosen)
        else:
            idea = self.prediction.wrong_ideas[chosen]
            verdict = tr("**You chose {letter}.** {idea}", letter=chosen, idea=idea)
        return f"{verdict}\n\n{self.prediction.explanation}"

    def _commit(self, change: object) -> None:
        self.prompt.value = tr(
            "You chose {letter}. Now run the next cell.", letter=self.buttons.value
        )
        _waiting[self.prediction.experiment.id] = self
        if shell := get_ipython():
            shell.events.register("post_run_cell", _settle)


def guess(chapter: str, cell_id: str) -> Guess:
    """Buttons for the question above a lesson's cell. When that cell has run, it says why."""
    predictions = predictions_in(course_cells(catalogue.find_chapter(chapter).lesson))
    if cell_id not in predictions:
        raise CompanionError(
            tr("This release of the course no longer has that question. Run the next cell.")
        )
    # A click selects this cell, so the next Shift+Enter may run it again. That keeps the choice.
    return _waiting.get(cell_id) or Guess(predictions[cell_id])


def _settle(result: Any) -> None:
    if not (result and result.success):
        return
    for id, waiting in list(_waiting.items()):
        # Not every editor tells the kernel which cell it is running.
        is_it = result.info.cell_id == id or (
            result.info.raw_cell == waiting.prediction.experiment.source
        )
        if is_it:
            del _waiting[id]
            waiting.buttons.disabled = True
            waiting.prompt.value = tr("The answer is under the next cell.")
            reply = waiting.reply()
            quoted = textwrap.indent(reply, "> ", lambda _: True)
            display({"text/markdown": quoted, "text/plain": reply}, raw=True)
