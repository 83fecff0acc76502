"""What may not come in, and what may not go out. Patterns catch slips, not a determined person."""

import re


def is_secret(message: str) -> bool:
    """A card number, which must reach neither the model nor the database."""
    return bool(re.search(r"(?:\d[ -]?){13,19}", message))


def is_forbidden(reply: str) -> bool:
    """A promise, which the shop would have to keep. "I cannot promise" is fine."""
    return bool(re.search(r"(?i)\b(I|we)( can| do)? (promise|guarantee)\b", reply))
