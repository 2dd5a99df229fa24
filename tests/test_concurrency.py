import asyncio
import weakref

import pytest

from webporter.concurrency import FairSemaphore, SingleFlight, no_progress

from support.instance import until


class Work:
    def __init__(self):
        self.flights = SingleFlight()
        self.go = asyncio.Event()
        self.started = self.running = 0
        self.failure = None

    async def __call__(self, tell):
        self.started += 1
        self.running += 1
        try:
            tell("begun")
            await self.go.wait()
        finally:
            self.running -= 1
        if self.failure:
            raise self.failure
        return "done"

    async def caller(self, key="key", progress=no_progress):
        task = asyncio.create_task(self.flights.run(key, self, progress))
        for _ in range(2):  # A turn for the caller, and one for the work.
            await asyncio.sleep(0)
        return task


@pytest.fixture
def work():
    return Work()


async def test_twins_share_the_work_and_its_progress(work):
    heard = []
    callers = [await work.caller(), await work.caller(progress=heard.append), await work.caller("other")]
    work.go.set()
    assert await asyncio.gather(*callers) == ["done"] * 3
    assert (work.started, heard) == (2, ["begun"])


async def test_one_caller_leaving_does_not_fail_the_rest(work):
    first, second = await work.caller(), await work.caller()
    first.cancel()
    await asyncio.wait([first])
    work.go.set()
    assert await second == "done"


async def test_the_work_ends_with_its_last_caller_and_a_newcomer_starts_afresh(work):
    leaver = await work.caller()
    leaver.cancel()
    await asyncio.sleep(0)
    newcomer = await work.caller()
    await asyncio.wait([leaver])
    assert (work.started, work.running) == (2, 1)
    work.go.set()
    assert await newcomer == "done"


@pytest.mark.usefixtures("no_garbage_collection")
async def test_cancelled_work_frees_what_it_held_without_a_garbage_collection():
    tasks = weakref.WeakSet()

    async def work(progress):
        tasks.add(asyncio.current_task())
        await asyncio.Event().wait()

    caller = asyncio.create_task(SingleFlight().run("key", work))
    await until(lambda: tasks)
    caller.cancel()
    await asyncio.wait([caller])
    del caller
    assert not tasks


async def test_a_failure_reaches_every_caller_and_is_not_remembered(work):
    failure = work.failure = KeyError()
    callers = [await work.caller(), await work.caller()]
    work.go.set()
    assert await asyncio.gather(*callers, return_exceptions=True) == [failure] * 2
    work.failure = None
    assert await (await work.caller()) == "done"


async def claims(semaphore, sessions, granted, amount=1):
    """Start a claim for each session, in order. Those that are granted are appended to `granted`."""

    async def claim(session):
        await semaphore.acquire(session, amount)
        granted.append(session)

    tasks = [asyncio.create_task(claim(session)) for session in sessions]
    await asyncio.sleep(0)
    return tasks


async def test_what_is_released_goes_to_the_session_that_holds_least_and_equals_take_turns():
    semaphore, granted = FairSemaphore(2), []
    await claims(semaphore, "aaaabbc", granted)
    for holder in "abcba":
        semaphore.release(holder)
        await asyncio.sleep(0)
    assert "".join(granted) == "aabcbaa"


async def test_the_reserve_is_only_for_a_session_that_holds_nothing():
    semaphore, granted = FairSemaphore(3, reserve=1), []
    tasks = await claims(semaphore, "aaaabc", granted)
    assert (granted, semaphore.in_use, semaphore.waiting) == (["a", "a", "b"], 3, 3)
    for task in tasks:
        task.cancel()


async def test_a_claim_above_the_capacity_runs_alone():
    semaphore, granted = FairSemaphore(10), []
    await semaphore.acquire("a", 4)
    await claims(semaphore, "b", granted, amount=50)
    await claims(semaphore, "c", granted)
    assert not granted
    semaphore.release("a", 4)
    await asyncio.sleep(0)
    assert granted == ["b"]
    semaphore.release("b", 50)


@pytest.mark.parametrize("is_granted", [False, True])
async def test_a_cancelled_claim_holds_nothing(is_granted):
    semaphore = FairSemaphore(1)
    await semaphore.acquire("a")
    [task] = await claims(semaphore, "b", [])
    task.cancel()
    if not is_granted:
        await asyncio.wait([task])
    semaphore.release("a")
    await asyncio.wait([task])
    assert (semaphore.in_use, semaphore.waiting) == (0, 0)
