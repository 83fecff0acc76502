"""List what a translation lacks after an English edit. It exits with 1 if there is anything."""

import argparse
import sys

from babel import localedata

from companion.authoring.translation import passages
from companion.authoring.translation.catalogues import Catalogues
from companion.course import languages
from companion.render.text import clipped


def lacking(catalogues: Catalogues) -> list[str]:
    return [
        f"{'stale' if catalogues.outdated(passage) else 'missing'}  {catalogues.language}/{name}.po"
        f"  {passage.context or ''}  {clipped(repr(passage.english), 60)}"
        for name, listed in passages.by_catalogue().items()
        for passage in listed
        if passage not in catalogues.current
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", help="such as zh (default: all)")
    parser.add_argument(
        "--update", action="store_true", help="also put it in the catalogues, or start new ones"
    )
    args, lines = parser.parse_args(), []
    for language in args.languages or languages.known()[1:]:
        if not localedata.exists(language) or language == languages.known()[0]:
            parser.error(f"{language!r} is not the code of a language to translate into")
        catalogues = Catalogues(language)
        lines += lacking(catalogues)
        if args.update:
            catalogues.update(passages.by_catalogue())
    print("\n".join(lines) or "Nothing is missing or stale.")
    return bool(lines)


if __name__ == "__main__":
    sys.exit(main())
