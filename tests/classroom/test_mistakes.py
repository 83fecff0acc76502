"""One slip is one mistake, whoever makes it and however it is worded."""

from agents import Agent, Runner

from companion.checking.judge import judge
from companion.checking.kit import script
from companion.classroom.mistakes import Slip, common_mistakes

EXERCISE = "start-first-run"


async def reads_output(model, question):
    result = await Runner.run(Agent(name="Clerk", model=script("Hello")), question)
    return result.output


async def calls_run_async(model, question):
    return await Runner.run_async(Agent(name="Clerk", model=model), question)


def test_two_attribute_errors_are_two_mistakes():
    answers = {"ada": reads_output, "ben": calls_run_async, "cy": lambda m, q: Runner.run_async()}
    verdicts = {name: judge(EXERCISE, answer) for name, answer in answers.items()}
    first, second = common_mistakes(
        Slip(name, EXERCISE, verdict.mistake, verdict.summary) for name, verdict in verdicts.items()
    )
    assert (first.key, first.learners) == ("AttributeError:run_async", ("ben", "cy"))
    assert (second.key, second.learners) == ("AttributeError:output", ("ada",))
    assert "run_async" in first.wording and "output" in second.wording


def test_a_key_joins_languages_and_a_wording_joins_results_without_a_key():
    slips = [
        Slip("old", EXERCISE, "", "Add await."),
        Slip("ada", EXERCISE, "no-await", "Add await."),
        Slip("陈", EXERCISE, "no-await", "请加上 await。"),
        Slip("ben", "another", "no-await", "Add await."),
        Slip("older", EXERCISE, "", "Reworded since."),
    ]
    found = [(each.wording, each.learners) for each in common_mistakes(slips)]
    assert found == [
        ("Add await.", ("old", "ada", "陈")),
        ("Add await.", ("ben",)),
        ("Reworded since.", ("older",)),
    ]
