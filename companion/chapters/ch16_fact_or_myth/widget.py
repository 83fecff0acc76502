"""Fact or myth: guess, and an experiment on the installed SDK says whether you were right."""

import inspect

import ipywidgets

from companion.chapters.ch16_fact_or_myth.experiments import EXPERIMENTS
from companion.course.beliefs import beliefs, places
from companion.render import Code, Folded, Note, Stack, View
from companion.render.messages import phrase, tr
from companion.views.belief_index import Links
from companion.widgets.explorer import Panel, Widget, computed

_DRIFT = phrase(
    "The installed SDK does not behave like the one that the course explains. Trust the run."
)


class Quiz(Widget):
    def __init__(self) -> None:
        self.claim, self.panel = Panel(), Panel()
        self.fact, self.myth, self.next = (
            ipywidgets.Button(description=label) for label in (tr("Fact"), tr("Myth"), tr("Next"))
        )
        self.fact.on_click(lambda _: self._guess(True))
        self.myth.on_click(lambda _: self._guess(False))
        self.next.on_click(lambda _: self._advance())
        buttons = ipywidgets.HBox([self.fact, self.myth, self.next])
        super().__init__(tr("Fact or myth quiz"), [self.claim, buttons, self.panel])
        self._start(list(EXPERIMENTS))

    def _start(self, ids: list[str]) -> None:
        self._ids, self._position = ids, 0
        self._was_right: dict[str, bool] = {}
        self._ask()

    def _ask(self) -> None:
        progress = Note(
            tr("Claim {number} of {total}", number=self._position + 1, total=len(self._ids))
        )
        claim = Note(beliefs()[self._ids[self._position]].claim, strong=True)
        self.claim.show(Stack([progress, claim]))
        self.panel.show([])
        self._await_guess(True)

    def _await_guess(self, waiting: bool, then: str = "") -> None:
        self.fact.disabled = self.myth.disabled = not waiting
        self.next.disabled, self.next.description = waiting, then or tr("Next")

    def _guess(self, guess: bool) -> None:
        # A double click arrives before the browser has heard that the button is disabled.
        if self.fact.disabled:
            return
        self._await_guess(False)
        self.panel.show(computed(lambda: self._settle(self._ids[self._position], guess)))

    async def _settle(self, id: str, guess: bool) -> View:
        holds, seen = await EXPERIMENTS[id]()
        self._was_right[id] = guess == holds
        verdict, belief = "fact" if holds else "myth", beliefs()[id]
        if holds:
            said = tr("Right: it is a fact.") if guess else tr("No: it is a fact.")
        else:
            said = tr("No: it is a myth.") if guess else tr("Right: it is a myth.")
        return Stack(
            [
                Note(said, strong=True),
                Note(tr("The SDK was run just now. {finding}", finding=seen)),
                Note(belief.truth if verdict == belief.verdict else _DRIFT()),
                Links(places().get(id, [])),
                Folded(tr("The experiment"), Code(inspect.getsource(EXPERIMENTS[id]))),
            ]
        )

    def _advance(self) -> None:
        if self.next.disabled:
            return
        self._position += 1
        missed = [id for id in self._ids if not self._was_right.get(id)]
        if self._position < len(self._ids):
            self._ask()
        elif self._position == len(self._ids):
            self._show_score(missed)
        else:
            self._start(missed or list(EXPERIMENTS))

    def _show_score(self, missed: list[str]) -> None:
        total = len(self._ids)
        score = tr("You had {right} of {total} right.", right=total - len(missed), total=total)
        self.claim.show(Note(score, strong=True))
        shown = places()
        self.panel.show(
            [Stack([Note(beliefs()[id].claim), Links(shown.get(id, []))]) for id in missed]
        )
        self._await_guess(False, then=tr("Retry the misses") if missed else tr("Start again"))


def quiz() -> Quiz:
    """Claims about the SDK. No answer is looked up: each is settled by a run when you guess."""
    return Quiz()
