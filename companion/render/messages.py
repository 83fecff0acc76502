"""Every sentence that the course says goes through here, so that it can be translated.

A message is a literal, whole sentence with named fields: `tr("{tool} was not called.", tool=name)`.
"""

import gettext
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

KEYWORDS = {"tr": None, "phrase": None, "plural": (1, 2), "Hint": ((1, "c"), 2)}
"""What Babel extracts."""

ENGLISH = "en"

_catalogue = gettext.NullTranslations()


def use(catalogue: gettext.NullTranslations) -> None:
    """Word all later messages from this catalogue."""
    global _catalogue
    _catalogue = catalogue


def language() -> str:
    """The code of the language that messages are worded in."""
    return _catalogue.info().get("language", ENGLISH)


def translated(text: str) -> str:
    """For text from a data file, which has no fields."""
    return _catalogue.gettext(text)


def tr(message: str, /, **fields: object) -> str:
    """The message in the reader's language, with its fields filled in."""
    return _catalogue.gettext(message).format(**fields)


def phrase(message: str, /, **fields: object) -> Callable[..., str]:
    """A message that is worded later, when it is called with any fields that it still lacks."""
    return partial(tr, message, **fields)


def plural(one: str, many: str, n: int, /, **fields: object) -> str:
    """The form that suits `n`, which both may use as a field."""
    return _catalogue.ngettext(one, many, n).format(n=n, **fields)


def all_of(items: Iterable[object]) -> str:
    """As in "a, b and c"."""
    return _listed(items, "standard")


def one_of(items: Iterable[object]) -> str:
    """As in "a, b or c"."""
    return _listed(items, "or")


class Hint:
    """Advice on one mistake. The key names the mistake, and stays when the wording changes."""

    def __init__(self, key: str, message: str, /, **fields: object) -> None:
        self.key, self._message, self._fields = key, message, fields

    def __str__(self) -> str:
        return _catalogue.pgettext(self.key, self._message).format(**self._fields)


def _listed(items: Iterable[object], style: str) -> str:
    return _joined(tuple(map(str, items)), style, _catalogue.info().get("language", "en_GB"))


@lru_cache
def _joined(items: tuple[str, ...], style: str, locale: str) -> str:
    from babel.lists import format_list

    return format_list(items, style, locale)  # type: ignore[arg-type]
