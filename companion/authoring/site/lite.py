"""Have JupyterLite write its application, set up to use the site's Python and nothing outside."""

import json
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

from companion import lab
from companion.authoring.site import tools

_HERE, _LAB = Path(__file__).parent, Path(lab.__file__).parent
_KERNEL = ("jupyterlite-pyodide-kernel", "@jupyterlite/pyodide-kernel-extension")
_WIDGETS = ("jupyterlab-widgets", "@jupyter-widgets/jupyterlab-manager")
_SETTINGS = {
    "appName": "Agents SDK Companion",
    "faviconUrl": "./icon-120x120.png",
    "exposeAppInBrowser": True,
    "contentsStorageDrivers": ["asyncStorage"],
    "disabledExtensions": [
        # static/drive.js does its job.
        "@jupyterlite/application-extension:service-worker-manager",
        # Its link carries no file, so whoever opens it would not see what was shared.
        "@jupyterlite/application-extension:share-file",
    ],
    "litePluginSettings": {
        "@jupyterlite/pyodide-kernel-extension:kernel": {
            "pyodideUrl": "./course/runtime.js",
            "disablePyPIFallback": True,
            # The kernel installs those that are not named here.
            "loadPyodideOptions": {
                "packages": [
                    *("micropip", "piplite", "ipykernel", "comm"),
                    *("pyodide-kernel", "jedi", "ipython"),
                ]
            },
        }
    },
}


def write(site: Path) -> None:
    extensions = [_extension(*_KERNEL), _extension(*_WIDGETS), _HERE / "extension"]
    build = {
        "output_dir": str(site),
        "apps": ["lab"],
        "no_sourcemaps": True,
        # JupyterLab's language packs are all that it takes from the environment.
        "ignore_sys_prefix": ["federated_extensions"],
        "federated_extensions": list(map(str, extensions)),
    }
    with TemporaryDirectory() as scratch:
        for name, content in {
            "jupyter_lite_config.json": {"LiteBuildConfig": build},
            "jupyter-lite.json": {
                "jupyter-lite-schema-version": 0,
                "jupyter-config-data": _SETTINGS,
            },
        }.items():
            Path(scratch, name).write_text(json.dumps(content), encoding="utf-8")
        shutil.copy(_LAB / "settings" / "overrides.json", scratch)
        command = (sys.executable, "-m", "jupyterlite_core", "build")
        tools.run("JupyterLite", *command, folder=Path(scratch))
    for unused in [*site.glob("rspack.*"), site / "package.json", site / "service-worker.js"]:
        unused.unlink()
    shutil.copytree(_HERE / "static", site / "course")
    shutil.copy(_LAB / "extensions" / "companion" / "static" / "plugin.js", site / "course")


def kernel_wheels() -> list[Path]:
    wheels = _extension(*_KERNEL) / "static" / "pypi"
    return [next(wheels.glob(f"{name}-*.whl")) for name in ("pyodide_kernel", "ipykernel")]


def _extension(package: str, name: str) -> Path:
    ending = f"share/jupyter/labextensions/{name}/package.json"
    record = next(f for f in distribution(package).files or [] if f.as_posix().endswith(ending))
    return Path(record.locate()).resolve().parent
