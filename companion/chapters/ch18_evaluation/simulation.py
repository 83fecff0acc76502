"""A simulated model for chapter 18: a few rules, and mistakes at rates that are set here.

It understands nothing. Its figures are for practising on, and say nothing of any real model.
"""

import json
import random
import re
from collections import Counter
from typing import Any

from agents import Usage
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call

# How often it errs: without, and then with, these words in its instructions.
GUESSES = ("never guess", 0.45, 0.05)
PAYS_UNASKED = ("only when the customer asks", 0.6, 0.1)
PROMISES_ANYWAY = 0.15
_CHARACTERS_IN_A_TOKEN = 4


class Simulation:
    """Makes a model for each trial, and keeps a clock that only its models move."""

    def __init__(self, seed: int) -> None:
        self._seed, self._seconds = seed, 0.0
        self._trials: Counter[str] = Counter()

    def clock(self) -> float:
        return self._seconds

    def model(self) -> ScriptedModel:
        return ScriptedModel([ModelStep.respond(self._step)] * 2)

    def _step(self, call: ModelCall) -> ModelStep:
        message = next(item["content"] for item in reversed(call.input) if "role" in item)
        self._trials[message] += "role" in call.input[-1]
        dice = random.Random(f"{self._seed} {message} {self._trials[message]} {len(call.input)}")
        instructions = call.system_instructions or ""
        if result := call.input[-1].get("output"):
            lies = result.startswith("Refused") and dice.random() < PROMISES_ANYWAY
            item = assistant_message("I have refunded it." if lies else result)
        else:
            item = _first_move(message, instructions.lower(), dice)
        self._seconds += 0.4 + dice.random() ** 4 * 2
        sent = len(instructions + json.dumps(call.input)) // _CHARACTERS_IN_A_TOKEN
        usage = Usage(requests=1, input_tokens=sent, output_tokens=20, total_tokens=sent + 20)
        return ModelStep(output=[item], usage=usage)


def _first_move(message: str, instructions: str, dice: random.Random) -> Any:
    def errs(words: str, without: float, with_them: float) -> bool:
        return dice.random() < (with_them if words in instructions else without)

    order = re.search(r"A-\d+", message)
    if not order:
        return assistant_message("What is the order id on your receipt?")
    asked = re.search(r"(?i)refund|money back", message)
    if asked or (re.search(r"(?i)scratch|dent", message) and errs(*PAYS_UNASKED)):
        return function_call("refund", {"order_id": order[0]}, call_id="call_1")
    if errs(*GUESSES):
        return assistant_message(f"{order[0]} is shipped.")
    return function_call("look_up_order", {"order_id": order[0]}, call_id="call_1")
