"""The `site` command."""

from argparse import Namespace
from pathlib import Path

from companion.cli import Commands
from companion.render.messages import tr


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "site", help=tr("build the course as static files that run in a browser")
    )
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help=tr("a new or empty folder, or an earlier site")
    )
    parser.add_argument(
        "--cache",
        metavar="DIR",
        type=Path,
        help=tr("where downloads are kept for the next build (default: your cache folder)"),
    )
    parser.set_defaults(run=site)


def site(args: Namespace) -> None:
    from platformdirs import user_cache_path
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    from companion.authoring.site.assemble import build

    console = Console(stderr=True, markup=False, highlight=False)
    columns = (SpinnerColumn(), *Progress.get_default_columns()[:3])
    with Progress(*columns, console=console, transient=True) as progress:
        bar = progress.add_task("", total=1)

        def report(doing: str, share: float) -> None:
            if not console.is_terminal and doing != progress.tasks[0].description:
                console.print(doing)
            progress.update(bar, description=doing, advance=share)

        build(args.folder, args.cache or user_cache_path("agents-sdk-companion"), report)
    print(
        tr(
            "The site is in {folder}. To see it at http://localhost:8000, run this in that folder: "
            "python -m http.server --bind 127.0.0.1",
            folder=args.folder,
        )
    )
