"""One language's gettext catalogues. A translation holds only for the exact English beside it."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from babel.messages import Catalog, Message, pofile

from companion.authoring.translation.passages import Passage
from companion.course.languages import catalogues_of
from companion.course.storage import write_atomically

Wording = str | tuple[str, ...]
"""A message that counts something has as many forms as its language needs."""


class Catalogues:
    def __init__(self, language: str) -> None:
        self.language, self._folder = language, catalogues_of(language)
        self.current: dict[Passage, Wording] = {}
        self._earlier: dict[str | None, list[Message]] = {}
        for path in sorted(self._folder.glob("*/*.po")):
            for message in self._read(path):
                self._earlier.setdefault(message.context, []).append(message)
                if not message.fuzzy:
                    passage = Passage(message.context, message.id)  # type: ignore[arg-type]
                    self.current[passage] = message.string  # type: ignore[assignment]

    def text(self, passage: Passage) -> str:
        """The translation of some prose, or the English if there is no current one."""
        return str(self.current.get(passage, passage.english))

    def outdated(self, passage: Passage) -> Message | None:
        """What a cell said before its English changed. Other passages have no id to follow."""
        earlier = self._earlier.get(passage.context, []) if "#" in str(passage.context) else []
        return earlier[0] if earlier and passage not in self.current else None

    def write(self, name: str, passages: Sequence[Passage]) -> None:
        """Rewrite one catalogue to list just these. An outdated translation is marked fuzzy."""
        catalog = Catalog(locale=self.language, header_comment="")
        for passage in passages:
            if old := self.outdated(passage):
                catalog.add(passage.english, old.string, flags=["fuzzy"], context=passage.context)
            else:
                catalog.add(passage.english, self.current.get(passage), context=passage.context)
        for message in catalog:
            message.flags &= {"fuzzy"}
        # The usual header has dates, which would change every file on every run.
        header = (
            f'msgid ""\nmsgstr ""\n"Language: {self.language}\\n"\n'
            f'"Content-Type: text/plain; charset=utf-8\\n"\n'
            f'"Plural-Forms: {catalog.plural_forms}\\n"\n\n'
        )
        body = io.BytesIO()
        pofile.write_po(body, catalog, width=0, omit_header=True)
        write_atomically(self._folder / f"{name}.po", header.encode() + body.getvalue())

    def update(self, wanted: Mapping[str, Sequence[Passage]]) -> None:
        for path in list(self._folder.glob("*/*.po")):
            if f"{path.parent.name}/{path.stem}" not in wanted:
                path.unlink()
        for name, passages in wanted.items():
            self.write(name, passages)

    def _read(self, path: Path) -> Iterator[Message]:
        with path.open("rb") as file:
            catalog = pofile.read_po(file, locale=self.language, abort_invalid=True)
        return (message for message in catalog if message.id and any(message.string or ()))
