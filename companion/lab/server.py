"""The course's part of the Jupyter server. Its part of the page is in extensions/."""

import json
from pathlib import Path
from typing import Any

from jupyter_server.serverapp import ServerApp
from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager
from jupyterlab_server.translation_utils import get_language_packs

from companion.course import workspace
from companion.course.storage import write_json
from companion.render.messages import ENGLISH, language, tr

_WIDGET = "application/vnd.jupyter.widget-view+json"
_FOLDED = "<details><summary>"
_SAID_AT_EACH_SAVE = ("Saving file at %s", "Notebook %s is not trusted")


class Notebooks(AsyncLargeFileManager):
    """Tidies each notebook as it is opened, whichever release or editor saved it."""

    async def get(self, *args: Any, **options: Any) -> Any:
        model = await super().get(*args, **options)  # type: ignore[no-untyped-call]
        if model["type"] == "notebook" and model["content"]:
            for cell in model["content"].get("cells", []):
                _tidy(cell)
        return model


def _tidy(cell: dict[str, Any]) -> None:
    # A widget dies with its kernel. Without this form, its text is shown and not an error.
    for output in cell.get("outputs", []):
        output.get("data", {}).pop(_WIDGET, None)
    # A double click or Enter would open the source, and so show every hint and answer in it.
    if cell.get("cell_type") == "markdown" and cell.get("source", "").startswith(_FOLDED):
        cell.setdefault("metadata", {}).setdefault("editable", False)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def language_pack() -> str | None:
    """JupyterLab's name for the language that is being spoken, if its pack is installed."""
    return next(
        (name for name in get_language_packs()[0] if name.split("_")[0] == language()), None
    )


def _translate_menus(server: ServerApp) -> None:
    """Make the workspace's language JupyterLab's default."""
    pack = language_pack()
    for lab in server.extension_manager.extension_apps.get("jupyterlab", []) if pack else []:
        settings = json.loads(Path(lab.app_settings_dir, "overrides.json").read_bytes())
        settings["@jupyterlab/translation-extension:plugin"] = {"locale": pack}
        lab.app_settings_dir = str(Path(server.root_dir, ".companion", "lab"))
        write_json(Path(lab.app_settings_dir, "overrides.json"), settings)


def _load_jupyter_server_extension(server: ServerApp) -> None:
    workspace.speak_as(Path(server.root_dir))
    if language() != ENGLISH:
        _translate_menus(server)
    # The page saves every second, and these would bury the address that the learner needs.
    server.log.addFilter(lambda record: record.msg not in _SAID_AT_EACH_SAVE)
    server.web_app.settings.setdefault("page_config_data", {})["companionWords"] = words()


def words() -> dict[str, Any]:
    """What the plugin says."""
    return {
        "tabs": {"notebooks": tr("Lesson"), "exercises": tr("Exercises")},
        "stale": tr(
            "Your work is saved, but Python has started afresh. Run the opening cells again, "
            "then carry on at the top of any section."
        ),
        "resume": tr("Run the opening cells"),
    }
