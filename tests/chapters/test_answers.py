"""Each checker against its starter, its reference, and the answers in tests/answers/."""

import tomllib
from functools import cache

import pytest

from companion.authoring.rehearse import answer_from, cell_source, rehearse
from companion.authoring.translation import passages
from companion.authoring.translation.catalogues import Catalogues
from companion.checking.judge import judge
from companion.checking.registry import lookup
from companion.course import catalogue, fences, languages

CHAPTER_OF = {id: chapter.name for chapter in catalogue.chapters() for id in chapter.exercise_ids}
ANSWERS = {
    id: answers
    for path in sorted((catalogue.ROOT / "tests" / "answers").glob("*.toml"))
    for id, answers in tomllib.loads(path.read_text(encoding="utf-8")).items()
}
EXERCISES = [pytest.param(id, id=f"{chapter}:{id}") for id, chapter in CHAPTER_OF.items()]


def cases(kind):
    return [
        pytest.param(id, case, id=f"{CHAPTER_OF.get(id)}:{id}:{number}")
        for id, answers in ANSWERS.items()
        for number, case in enumerate(answers.get(kind, []), 1)
    ]


def cells(exercise, case):
    """`code` runs after the starter. `edit` is a list of [old, new] to apply to the reference."""
    cell = cell_source(exercise, "answer")
    if "code" in case:
        return fences.starter(cell), case["code"]
    answer = fences.reference(cell)
    for old, new in case["edit"]:
        assert old in answer
        answer = answer.replace(old, new)
    return (answer,)


def verdict_in(language, exercise, case):
    # The set-up cell chooses a language, so ours must come after it.
    answer = answer_from(exercise, *cells(exercise, case))
    languages.speak(language)
    return judge(exercise, answer)


@cache
def translated_hints(language):
    """The keys of the hints that no English edit has made stale."""
    wanted = [passage for listed in passages.by_catalogue().values() for passage in listed]
    current = Catalogues(language).current
    stale = {each.context for each in wanted if each not in current}
    return {each.context for each in wanted} - stale


@pytest.mark.parametrize("exercise", EXERCISES)
def test_the_reference_passes_on_its_own_and_again_in_each_language(exercise):
    answer = answer_from(exercise, fences.reference(cell_source(exercise, "answer")))
    for language in languages.known():
        languages.speak(language)
        verdict = judge(exercise, answer)
        assert verdict.outcome == "passed", verdict.message


@pytest.mark.parametrize("exercise", EXERCISES)
def test_the_starter_runs_and_fails_its_check(exercise):
    verdict = rehearse(exercise, fences.starter(cell_source(exercise, "answer")))
    expected = "wrong" if lookup(exercise).form == "repair" else "unattempted"
    assert verdict.outcome == expected, verdict.message


@pytest.mark.parametrize("exercise", EXERCISES)
def test_there_are_answers_to_prove_the_checker(exercise):
    assert len(ANSWERS[exercise]["wrong"]) >= 2
    if lookup(exercise).form in ("repair", "build"):
        assert ANSWERS[exercise]["right"]


@pytest.mark.parametrize(("exercise", "case"), cases("wrong"))
def test_a_wrong_answer_gets_its_diagnosis(exercise, case):
    verdict = verdict_in("en", exercise, case)
    assert verdict.outcome == case.get("outcome", "wrong"), verdict.message
    assert case["says"] in verdict.message


@pytest.mark.slow
@pytest.mark.parametrize("language", languages.known()[1:])
@pytest.mark.parametrize(("exercise", "case"), cases("wrong"))
def test_a_wrong_answer_is_the_same_mistake_in_a_translation(exercise, case, language):
    verdict, translated = verdict_in("en", exercise, case), verdict_in(language, exercise, case)
    assert (translated.outcome, translated.mistake) == (verdict.outcome, verdict.mistake)
    if verdict.mistake in translated_hints(language):
        assert translated.advice != verdict.advice


@pytest.mark.parametrize(
    "language",
    ["en", *(pytest.param(code, marks=pytest.mark.slow) for code in languages.known()[1:])],
)
@pytest.mark.parametrize(("exercise", "case"), cases("right"))
def test_a_right_answer_written_another_way_passes(exercise, case, language):
    verdict = verdict_in(language, exercise, case)
    assert verdict.outcome == "passed", verdict.message
