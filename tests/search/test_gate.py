import asyncio

import pytest

from webporter.errors import Busy
from webporter.progress import unheard
from webporter.search.gate import Gate

HOUR = 3600  # Long enough that only the test moves the clock that far.


def make_gate(slots=1, per_hour=0, burst=1, timeout=100 * HOUR):
    return Gate(slots=slots, per_minute=per_hour / 60, burst=burst, timeout=timeout)


@pytest.fixture
async def line(advance):
    """Sends callers to a gate, one after another. Each keeps its slot until it is cancelled."""
    everyone = []

    async def hold(gate, progress):
        async with gate.slot(progress):
            asyncio.current_task().set_name("inside")
            await asyncio.Future()

    async def line(gate, count, progress=unheard):
        everyone.extend(asyncio.create_task(hold(gate, progress)) for _ in range(count))
        await advance(0)
        return everyone[-count:]

    yield line
    for caller in everyone:
        caller.cancel()
    await asyncio.gather(*everyone, return_exceptions=True)


def inside(callers):
    return [n for n, caller in enumerate(callers) if caller.get_name() == "inside" and not caller.done()]


async def test_slots_go_in_order_of_arrival_to_those_still_waiting(line, advance):
    gate = make_gate(slots=2)
    callers = await line(gate, 5)
    assert (inside(callers), gate.running, gate.waiting) == ([0, 1], 2, 3)
    callers[2].cancel()
    callers[0].cancel()
    await advance(0)
    assert (inside(callers), gate.running, gate.waiting) == ([1, 3], 2, 1)


async def test_the_rate_applies_after_a_burst_however_long_the_rest_before(line, advance):
    gate = make_gate(slots=10, per_hour=1, burst=3)
    await line(gate, 1)
    await advance(50 * HOUR)
    callers = await line(gate, 6)
    for admitted in (3, 4, 5):
        assert len(inside(callers)) == admitted
        await advance(HOUR)


async def test_too_long_a_wait_is_busy_and_costs_no_slot(line, advance):
    gate = make_gate(timeout=HOUR)
    first, second = await line(gate, 2)
    await advance(HOUR)
    with pytest.raises(Busy):
        await second
    first.cancel()
    assert inside(await line(gate, 2)) == [0]


async def test_the_line_is_bounded(line):
    callers = await line(make_gate(), 1100)
    assert isinstance(callers[-1].exception(), Busy)


async def test_only_one_who_waits_is_told_so(line):
    gate, heard = make_gate(), []
    await line(gate, 1, heard.append)
    assert not heard
    await line(gate, 1, heard.append)
    assert len(heard) == 1


async def test_one_who_waits_only_for_the_rate_is_told_of_that_setting(line):
    gate, heard = make_gate(slots=2, per_hour=1), []
    await line(gate, 1)
    await line(gate, 1, heard.append)
    [message] = heard
    assert "search_rate" in message
