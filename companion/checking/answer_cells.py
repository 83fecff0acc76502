"""Follow the running of answer cells, since one that does not run never reaches its check."""

from typing import Any

from companion.checking import recorder
from companion.checking.blame import crash_key, in_brief
from companion.checking.outcomes import Verdict
from companion.course import catalogue, whereabouts
from companion.render.messages import tr

sources: dict[str, str] = {}
"""By exercise, the text with which its answer cell was last run."""
unparsed: dict[str, Verdict] = {}
"""The exercises whose check would be handed an older answer than the one in their cell."""


def follow() -> None:
    if shell := whereabouts.shell():
        shell.events.register("post_run_cell", _after_cell)


def _after_cell(result: Any) -> None:
    cell_id = getattr(getattr(result, "info", None), "cell_id", None) or ""
    exercise, _, role = cell_id.rpartition("-")
    if role != "check" and result and result.success:
        # Any cell may have given the answer a new value.
        unparsed.clear()
    if role != "answer" or all(exercise not in each.exercise_ids for each in catalogue.chapters()):
        return
    sources[exercise] = result.info.raw_cell
    unparsed.pop(exercise, None)
    error = result.error_before_exec or result.error_in_exec
    if not isinstance(error, Exception) or isinstance(error, NotImplementedError):
        return
    advice = tr("The answer's cell did not run. Mend it, run it, then run this check again.")
    brief = in_brief(error)
    verdict = Verdict(
        exercise, "crashed", advice, ((tr("Got"), brief),), mistake=crash_key(error), error=brief
    )
    if result.error_before_exec:
        unparsed[exercise] = verdict
    if whereabouts.present_workspace():
        recorder.record(verdict, sources[exercise])
