"""Thinking is a quicker way through a predict exercise than trial. The learners are simulated."""

import itertools
import random
from statistics import mean

import pytest

from companion.checking import kit
from companion.checking.outcomes import Wrong
from companion.checking.pacing import SECONDS_BETWEEN_HINTS, Pacer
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


def test_following_hints_without_thinking_waits_for_each_one():
    pacer, guess, truth, hints = Pacer(), [0, 0, 0], [3, 2, 3], 0
    for second in itertools.count(step=2):
        if not (verdict := check(guess, truth)):
            break
        if pacer.paced(verdict, second).advice == "An idea.":
            assert pacer.paced(verdict, second + 1).advice == "An idea."
            guess[int(verdict.mistake)] += 1
            hints += 1
    assert hints == 8 and second >= 7 * SECONDS_BETWEEN_HINTS


def test_a_slip_of_the_pen_is_never_held_back():
    pacer = Pacer()
    pacer.paced(check([1, 1], [0, 0]), now=0)
    assert "Quotes" in pacer.paced(check(["0", 0], [0, 0]), now=1).advice
