"""The languages that the course has catalogues for, and the one that this process speaks."""

import gettext
import io
from functools import cache
from pathlib import Path

from companion.course import catalogue
from companion.render import messages
from companion.render.errors import CompanionError
from companion.render.messages import ENGLISH, all_of, tr

VARIABLE = "COMPANION_LANGUAGE"
"""Chooses the language outside a workspace, and for a new one, which then remembers it."""


def known() -> list[str]:
    return [
        ENGLISH,
        *sorted(path.parent.name for path in catalogue.TRANSLATIONS.glob("*/catalogues")),
    ]


def catalogues_of(language: str) -> Path:
    return catalogue.TRANSLATIONS / language / "catalogues"


def speak(language: str) -> None:
    """From now on, word messages and read the course's notebooks in this language."""
    if language not in known():
        raise CompanionError(
            tr(
                "The course has no language {name!r}. It has {known}.",
                name=language,
                known=all_of(known()),
            )
        )
    messages.use(gettext.NullTranslations() if language == ENGLISH else _compiled(language))


@cache
def _compiled(language: str) -> gettext.NullTranslations:
    from babel.messages import Catalog, mofile, pofile

    merged = Catalog(locale=language)
    for path in sorted(catalogues_of(language).glob("messages/*.po")):
        with path.open("rb") as file:
            for message in pofile.read_po(file, locale=language):
                if message.id and not message.fuzzy and any(message.string or ()):
                    merged.add(message.id, message.string, context=message.context)
    compiled = io.BytesIO()
    mofile.write_mo(compiled, merged)
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
