"""The site's opening page in each language, and the words that its scripts say."""

import json
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from babel import Locale
from jinja2 import Environment, PackageLoader, StrictUndefined

from companion.course import catalogue, home, languages, outline
from companion.lab import server
from companion.render import messages
from companion.render.messages import tr
from companion.tab import chores

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def render(template: str, target: Path, **values: object) -> None:
    target.write_text(_TEMPLATES.get_template(template).render(values), encoding="utf-8")


def write_openings(site: Path, codes: list[str]) -> dict[str, Any]:
    """Returns each language's page, and its words. The first one's page is the site's index."""
    pages = {code: f"{code}.html" for code in codes} | {codes[0]: "index.html"}
    editions, spoken = {}, messages.language()
    for code, page in pages.items():
        languages.speak(code)
        editions[code] = {
            "page": page,
            "words": _words(),
            "menus": server.language_pack(),
            "workspace": _write_new_workspace(site, code),
        }
        render(
            "opening.html",
            site / page,
            language=code,
            others=[(c, Locale.parse(c).display_name, pages[c]) for c in codes if c != code],
            words=_words(),
            text=_text(),
            first_lesson=f"notebooks/{catalogue.chapters()[0].name}.ipynb",
            parts=[
                (name, [f"{each.number} {outline.title(each)}" for each in chapters])
                for name, chapters in outline.parts()
            ],
        )
    languages.speak(spoken)
    return editions


def _write_new_workspace(site: Path, code: str) -> str:
    """Made here, so that a first visit need not start Python twice. Returns its address."""
    with TemporaryDirectory() as scratch:
        chores.update(Path(scratch), code)
        files = {
            path.relative_to(scratch).as_posix(): path.is_file() and path.read_bytes().decode()
            for path in sorted(Path(scratch).rglob("*"))
        }
    address = f"course/workspace-{code}.json.deflated"
    (site / address).write_bytes(zlib.compress(json.dumps(files, ensure_ascii=False).encode()))
    return address


def _words() -> dict[str, Any]:
    return server.words() | {
        "homePage": home.PAGE,
        "home": tr("My progress"),
        "download": tr("Download my work"),
        "about": tr("Opening page"),
        "busy": tr("Loading Python. The first time, this can take a minute."),
        "failed": tr(
            "That did not work, and your work is as it was. Reload the page and try again. "
            "The browser said: {why}",
            why="{why}",
        ),
        "unsupported": tr(
            "This browser cannot run the course, because WebAssembly or web workers are missing or "
            "switched off. Open this page in an up-to-date Chrome or Firefox."
        ),
        "noStorage": tr(
            "This browser will not store your work, so the course cannot start. Allow this site to "
            "keep data, leave private browsing or free some disk space, and then reload the page."
        ),
    }


def _text() -> dict[str, str]:
    chapters = catalogue.chapters()
    return {
        "what": tr(
            "Learn the OpenAI Agents SDK for Python by reading its source and running it. You "
            "build a shop's support desk over {chapters} chapters, and {exercises} exercises check "
            "your answers.",
            chapters=len(chapters),
            exercises=sum(len(chapter.exercise_ids) for chapter in chapters),
        ),
        "how": tr(
            "The real SDK runs in this tab, against a scripted model. You need no installation, "
            "account or API key, and nothing that you type is sent anywhere."
        ),
        "start": tr("Start the first lesson"),
        "carry_on": tr("Carry on"),
        "restore": tr("Restore from a zip"),
        "no_script": tr(
            "If this sentence stays, the page's script has not run. It needs JavaScript, a recent "
            "browser, and an address that begins with http or https."
        ),
        "kept_heading": tr("Where your work is kept"),
        "kept": tr(
            "Your notebooks and results are saved as you go, in this browser on this computer, "
            "under this site's address. They outlast a restart and a new release of the course. "
            "They are lost if you clear the site's data, or when you close a private window."
        ),
        "zip": tr(
            "Download your work now and then. The zip is your backup, it is what you hand in, and "
            "you can restore it in another browser or open it with the desktop course."
        ),
        "chapters_heading": tr("The chapters"),
        "limits_heading": tr("What a tab cannot do"),
        "limits": tr(
            "A few cells need a second process, a thread or a network connection. Each says so "
            "when you run it, and you can carry on past it. Real models need the desktop course. "
            "If a cell of your own never ends, choose Restart Kernel in the Kernel menu."
        ),
        "licences": tr("Licences of the software in this site"),
    }
