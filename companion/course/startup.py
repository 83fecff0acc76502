"""An IPython extension: a kernel that starts in a workspace uploads no trace, whatever it runs."""

from pathlib import Path

from companion.course import workspace


def load_ipython_extension(_: object) -> None:
    if folder := workspace.enclosing(Path.cwd()):
        from companion.course.kernel import keep_traces_here

        keep_traces_here()
        workspace.speak_as(folder)
