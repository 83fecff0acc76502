"""Thinking is a quicker way through a predict exercise than trial. The learners are simulated."""

import itertools
import random
from statistics import mean

import pytest

from companion.checking import kit
from companion.checking.outcomes import Wrong
from companion.render.messages import Hint


def check(guess, truth):
    """The verdict, or None for a pass."""
    facts = {str(key): (value, Hint(str(key), "An idea.")) for key, value in enumerate(truth)}
    try:
        with kit.trial():
            kit.expect_predictions({str(key): value for key, value in enumerate(guess)}, facts)
    except Wrong as wrong:
        return wrong.verdict
    return None


def thinks(guess, truth, choices, rng):
    """Reads each hint and works that case out."""
    for goes in itertools.count(1):
        if not (verdict := check(guess, truth)):
            return goes
        guess[int(verdict.mistake)] = truth[int(verdict.mistake)]


def matches_hints(guess, truth, choices, rng):
    """Sees which case the hint is about, and tries its next value."""
    for goes in itertools.count(1):
        if not (verdict := check(guess, truth)):
            return goes
        guess[int(verdict.mistake)] = (guess[int(verdict.mistake)] + 1) % choices


def climbs(guess, truth, choices, rng):
    """Reads nothing. Changes one value, and keeps the change if the message changed."""
    before, tried = check(guess, truth), {tuple(guess)}
    while before:
        trial = list(guess)
        trial[rng.randrange(len(guess))] = rng.randrange(choices)
        tried.add(tuple(trial))
        if (after := check(trial, truth)) != before or rng.random() < 0.2:
            guess, before = trial, after
    return len(tried)


def goes(learner, cases, choices):
    rng = random.Random(0)

    def drawn():
        return [rng.randrange(choices) for _ in range(cases)]

    return mean(learner(drawn(), drawn(), choices, rng) for _ in range(60))


@pytest.mark.parametrize(("cases", "choices"), [(3, 4), (4, 3), (5, 2)])
def test_trial_without_reading_is_no_better_than_trying_every_answer(cases, choices):
    thinking, blind = goes(thinks, cases, choices), goes(climbs, cases, choices)
    assert blind > 0.4 * choices**cases and blind > 3 * thinking
    assert thinking <= goes(matches_hints, cases, choices)


def test_a_failure_shows_neither_which_are_wrong_nor_how_many():
    verdicts = [check(guess, [0, 0, 0]) for guess in itertools.product(range(3), repeat=3)]
    assert len({verdict.message for verdict in verdicts if verdict}) == 1
