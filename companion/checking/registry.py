"""Which checker belongs to which exercise, and what kind of answer it takes."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from companion.course import catalogue
from companion.render.messages import phrase

Form = Literal["predict", "find", "repair", "build"]
_WITH_CODE = ("repair", "build")
Checker = Callable[[Any], Awaitable[None]]


@dataclass(frozen=True)
class Kind:
    description: Callable[[], str]
    accepts: Callable[[Any], bool]


@dataclass(frozen=True)
class Exercise:
    id: str
    form: Form
    takes: Kind
    checker: Checker
    seconds: float

    @property
    def runs_learners_code(self) -> bool:
        return self.form in _WITH_CODE


_exercises: dict[str, Exercise] = {}


def exercise(id: str, form: Form, takes: Kind, seconds: float = 5) -> Callable[[Checker], Checker]:
    def register(checker: Checker) -> Checker:
        # With none of the learner's code to run, only a slow machine could be late.
        limit = seconds if form in _WITH_CODE else 60
        _exercises[id] = Exercise(id, form, takes, checker, limit)
        return checker

    return register


def lookup(exercise_id: str) -> Exercise:
    import_module(f"companion.chapters.ch{catalogue.chapter_of(exercise_id).name}.checks")
    return _exercises[exercise_id]


def instance_of(cls: type, description: Callable[[], str]) -> Kind:
    return Kind(description, lambda answer: isinstance(answer, cls))


def function_of(*parameters: str) -> Kind:
    """A function, or a class, that can be called with this many positional arguments."""

    def accepts(answer: Any) -> bool:
        try:
            inspect.signature(answer).bind(*parameters)
        except (TypeError, ValueError):
            return False
        return True

    listed = ", ".join(parameters)
    return Kind(phrase("a function that can be called with ({names})", names=listed), accepts)


NAME = Kind(
    phrase('the name of an SDK function, such as "Agent.clone"'),
    lambda answer: isinstance(answer, str) or inspect.isroutine(answer),
)
PREDICTIONS = instance_of(dict, phrase("a dict with a prediction for each key in the starter"))
