"""Space out the hints on a prediction, or changing whichever value each is about would pass it."""

import math
from dataclasses import replace

from companion.checking.outcomes import Verdict
from companion.render.messages import plural

SECONDS_BETWEEN_HINTS = 30


class Pacer:
    def __init__(self) -> None:
        self._last: dict[str, tuple[float, str]] = {}
        """By exercise, when a hint was last given, and on which guess."""

    def paced(self, verdict: Verdict, now: float) -> Verdict:
        if not verdict.guess:
            return verdict
        given_at, guess = self._last.get(verdict.exercise, (-math.inf, ""))
        if guess == verdict.guess:
            return verdict
        wait = given_at + SECONDS_BETWEEN_HINTS - now
        if wait <= 0:
            self._last[verdict.exercise] = (now, verdict.guess)
            return verdict
        advice = plural(
            "Go through each case step by step. For the next hint, check again in {n} second.",
            "Go through each case step by step. For the next hint, check again in {n} seconds.",
            math.ceil(wait),
        )
        return replace(verdict, advice=advice)
