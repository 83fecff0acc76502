"""The service of `companion new` on PostgreSQL: its speed, and a worker killed under load.

Run it from the project's root as `python -m benchmarks.service [CONVERSATIONS]`.
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from statistics import median

from agents import RunConfig, Runner
from agents.extensions.handoff_filters import remove_all_tools
from agents.extensions.memory import SQLAlchemySession

from benchmarks.service_rig import SMALL, crowd, faults_when_killed, order_of, postgres, worker
from companion import set_up
from companion.course.starter import SERVICE

ROUNDS = 5


async def speed(size: int) -> None:
    """One worker against one process that runs the same agents, script and session class."""
    from desk import domain
    from desk.model import model_maker
    from desk.service import Desk
    from desk.settings import Settings
    from desk.visit import Visit

    with postgres() as database, worker(sys.executable, SERVICE, DESK_DATABASE=database) as one:
        one.wait_until_ready()
        async with crowd(database, [one.url], size) as people:
            settings, engine = Settings(policy=SERVICE / "policy.toml"), people.store.engine
            desk = Desk(settings, people.store, model_maker(settings))
            sessions = [SQLAlchemySession(f"bare{n}", engine=engine) for n in range(size)]

            async def bare(number: int, message: str) -> str:
                result = await Runner.run(
                    domain.front_desk,
                    message,
                    context=Visit(people.customers[number].name, desk.policy.current(), engine),
                    session=sessions[number],
                    run_config=RunConfig(model=desk.model(), handoff_input_filter=remove_all_tools),
                )
                return str(result.final_output)

            async def served(number: int, message: str) -> str:
                answer = await people.customers[number].say(str(time.time_ns()), message)
                return str(answer["reply"])

            async def timed(ask: Callable[[int, str], Awaitable[str]]) -> float:
                began = time.perf_counter()
                asked = (ask(n, f"Where is {order_of(n, SMALL)}?") for n in range(size))
                wrong = [each for each in await asyncio.gather(*asked) if "delivered" not in each]
                assert not wrong, wrong[0]
                return (time.perf_counter() - began) / size

            times = [(await timed(bare), await timed(served)) for _ in range(ROUNDS)]
    ratios = [ours / theirs for theirs, ours in times]
    theirs, ours = (median(each) * 1000 for each in zip(*times, strict=True))
    print(f"A message, with {size} at once: the service {ours:.1f} ms, the Runner {theirs:.1f} ms.")
    print(f"Ratio {median(ratios):.2f} (from {min(ratios):.2f} to {max(ratios):.2f}); aim 1.5.")


async def survival(size: int) -> list[str]:
    with postgres() as database:
        settings = {"DESK_DATABASE": database, "DESK_DEADLINE_SECONDS": "15"}
        with (
            worker(sys.executable, SERVICE, **settings) as one,
            worker(sys.executable, SERVICE, **settings) as two,
        ):
            one.wait_until_ready()
            two.wait_until_ready()
            async with crowd(database, [one.url, two.url], size) as people:
                faults = await faults_when_killed(people, one)
    retries = sum(person.retries for person in [*people.customers, people.supervisor])
    print(f"{size} conversations, one of two workers killed, {retries} requests sent again.")
    print("\n".join(faults) or f"All {2 * size} refunds were paid once, and nothing crossed over.")
    return faults


if __name__ == "__main__":
    set_up()
    conversations = int(sys.argv[1]) if sys.argv[1:] else 200
    asyncio.run(speed(conversations))
    sys.exit(bool(asyncio.run(survival(conversations))))
