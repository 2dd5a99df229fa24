import asyncio
import os
import pickle
import signal
import socket
import sys
from contextlib import suppress

import msgspec
import pytest

from webporter.errors import ExtractFailed, UnsupportedType
from webporter.workers import pool
from webporter.workers.messages import LARGEST_REPLY, LENGTH, Refusal, Result, frame
from webporter.workers.pool import WorkerPool
from webporter.workers.server_process import ServerProcess

from support import fake_jobs
from support.instance import until
from support.processes import descendants, living

MEMORY_LIMIT = 1 << 30


@pytest.fixture
async def run():
    """Runs a job in a worker."""
    workers = WorkerPool(fake_jobs.__name__, MEMORY_LIMIT)
    yield workers.run
    await workers.close()


def stalled_workers():
    found = []
    for process in descendants(os.getpid()):
        with suppress(OSError), open(f"/proc/{process}/cmdline") as command:
            is_ours = f"\0{fake_jobs.__name__}\0" in command.read()
            if is_ours and len(os.listdir(f"/proc/{process}/task")) == 2:
                found.append(process)
    return found


async def stalled(run, count=1):
    calls = [asyncio.create_task(run(fake_jobs.Stall())) for _ in range(count)]
    await until(lambda: len(stalled_workers()) == count)
    return calls, stalled_workers()


async def cancel(calls):
    for call in calls:
        call.cancel()
    await asyncio.wait(calls)


async def test_one_sessions_jobs_leave_a_worker_for_another_and_wait_unencoded(run, monkeypatch):
    encoded, share = [], pool._REGULAR_WORKERS + pool._SPARE_WORKERS
    monkeypatch.setattr(pool, "frame", lambda job: encoded.append(job) or frame(job))
    calls = [asyncio.create_task(run(fake_jobs.Stall(), "greedy")) for _ in range(30)]
    await until(lambda: len(stalled_workers()) == share)
    for session in ("second", "third"):
        assert await run(fake_jobs.ParseInt("5"), session) == 5
    assert len(encoded) == share + 2
    await cancel(calls)


async def test_a_worker_has_the_binary_formats_only_once_a_job_has_needed_them(run):
    assert [await run(fake_jobs.HasBinaryFormats(needs)) for needs in (False, True, False)] == [0, 1, 1]


async def test_a_failure_that_hits_every_page_is_logged_once(run, caplog):
    await asyncio.gather(*(run(fake_jobs.ParseInt(f"page {n}")) for n in range(20)), return_exceptions=True)
    assert len(caplog.records) == 1


async def test_a_fork_server_that_cannot_load_says_why_once(caplog):
    workers = WorkerPool("no_such_module")
    calls = [workers.run(fake_jobs.Pid()) for _ in range(3)]
    assert {type(error) for error in await asyncio.gather(*calls, return_exceptions=True)} == {ExtractFailed}
    await workers.close()
    assert caplog.text.count("No module named 'no_such_module'") == 1


async def test_running_out_of_descriptors_fails_the_page_and_logs_nothing(run, monkeypatch, caplog):
    def refuse():
        raise OSError(24, "Too many open files")

    await run(fake_jobs.Pid())
    with monkeypatch.context() as patch:
        patch.setattr(socket, "socketpair", refuse)
        with pytest.raises(ExtractFailed, match="Too many open files"):
            await run(fake_jobs.HasBinaryFormats(True))
    assert await run(fake_jobs.HasBinaryFormats(True))
    assert not caplog.records


async def test_a_refusal_arrives_whole_and_the_worker_serves_the_next_page(run):
    first = await run(fake_jobs.Pid())
    with pytest.raises(UnsupportedType) as caught:
        await run(fake_jobs.Refuse("image/png"))
    assert caught.value.details == {"content_type": "image/png"}
    assert await run(fake_jobs.Pid()) == first != os.getpid()


async def test_a_fault_in_extraction_is_logged_and_fails_only_its_page(run, caplog):
    with pytest.raises(ExtractFailed):
        await run(fake_jobs.ParseInt("no number"))
    assert "ValueError" in caplog.text
    assert await run(fake_jobs.ParseInt("5")) == 5


async def test_a_worker_cannot_allocate_beyond_its_limit(run):
    with pytest.raises(ExtractFailed):
        await run(fake_jobs.Allocate(MEMORY_LIMIT))
    assert await run(fake_jobs.Allocate(1 << 20)) == 1 << 20


async def test_abandoned_pages_kill_their_workers_and_make_room_for_those_that_wait(run):
    calls, processes = await stalled(run, 4)
    waiting = asyncio.create_task(run(fake_jobs.Pid()))
    for call in calls:
        call.cancel()
    assert await waiting not in processes
    await until(lambda: not living(processes))


async def test_a_page_abandoned_while_its_worker_starts_leaves_no_process():
    before, workers = descendants(os.getpid()), WorkerPool(fake_jobs.__name__)
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0):
            await workers.run(fake_jobs.Stall())
    await workers.close()
    assert set(descendants(os.getpid())) <= set(before)


async def test_a_killed_fork_server_costs_nothing_and_leaves_no_orphan(run):
    fork_server = await run(fake_jobs.ParentPid())
    [call], [process] = await stalled(run)
    os.kill(fork_server, signal.SIGKILL)
    await until(lambda: stalled_workers() and not living([process]))
    assert not call.done()
    assert await run(fake_jobs.ParseInt("5")) == 5
    call.cancel()


async def test_all_processes_go_when_idle_and_come_back_when_keep_warm():
    workers = WorkerPool(fake_jobs.__name__, idle_seconds=0)
    with workers.keep_warm():
        processes = [await workers.run(job()) for job in (fake_jobs.Pid, fake_jobs.ParentPid, fake_jobs.Pid)]
    assert processes[0] == processes[2]
    await until(lambda: not living(processes))
    assert await workers.run(fake_jobs.ParseInt("5")) == 5
    await workers.close()


async def test_a_fork_server_that_cannot_start_fails_the_page_at_once(run, monkeypatch):
    for executable in ("/bin/false", "/nonexistent"):
        monkeypatch.setattr(sys, "executable", executable)
        with pytest.raises(ExtractFailed):
            await run(fake_jobs.ParseInt("5"))


async def test_killed_idle_workers_cost_nothing(run):
    processes = set(await asyncio.gather(*(run(fake_jobs.Pid()) for _ in range(3))))
    for process in processes:
        os.kill(process, signal.SIGKILL)
    assert await run(fake_jobs.Pid()) not in processes


DEATHS = {"at-work": fake_jobs.Die(), "while-receiving": fake_jobs.DieWhileDecoding(os.getpid())}


@pytest.mark.parametrize("fatal", DEATHS.values(), ids=list(DEATHS))
async def test_a_killed_busy_worker_costs_only_its_page(run, fatal):
    [sibling], [process] = await stalled(run)
    async with asyncio.timeout(30):
        with pytest.raises(ExtractFailed):
            await run(fatal)
        os.kill(process, signal.SIGUSR1)
        assert await sibling == "done"
        assert await run(fake_jobs.ParseInt("5")) == 5


STALL_A_WORKER = """
import asyncio, sys
from support import fake_jobs
from webporter.workers.pool import WorkerPool
from webporter.workers.server_process import ServerProcess
asyncio.run(WorkerPool(fake_jobs.__name__).run(fake_jobs.Stall()))
"""


async def test_a_busy_worker_ends_with_its_killed_parent(pytestconfig):
    tests = pytestconfig.rootpath / "tests"
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", STALL_A_WORKER, cwd=tests)
    try:
        await until(stalled_workers)
        [process] = stalled_workers()
    finally:
        parent.kill()
        await parent.wait()
    await until(lambda: not living([process]))


PICKLE = pickle.dumps(5)
FORGED_REPLIES = {
    "a-pickle": LENGTH.pack(len(PICKLE)) + PICKLE,
    "another-type": frame(Result(msgspec.Raw(msgspec.msgpack.encode("5")))),
    "too-long": LENGTH.pack(LARGEST_REPLY + 1),
    "an-error-that-is-not-a-workers": frame(Refusal("budget_spent", "stop", {"kind": "busy"})),
}


@pytest.mark.parametrize("reply", FORGED_REPLIES.values(), ids=list(FORGED_REPLIES))
async def test_only_the_expected_types_are_taken_from_a_worker(run, reply):
    assert await run(fake_jobs.SendRaw(bytes(frame(Result(msgspec.Raw(msgspec.msgpack.encode(7))))))) == 7
    with pytest.raises(ExtractFailed) as caught:
        await run(fake_jobs.SendRaw(bytes(reply)))
    assert caught.value.describe()["kind"] == "extract_failed"
    assert await run(fake_jobs.ParseInt("5")) == 5


async def test_spare_workers_end_when_their_jobs_do(run):
    calls, processes = await stalled(run, pool._REGULAR_WORKERS + 2)
    for process in processes:
        os.kill(process, signal.SIGUSR1)
    assert set(await asyncio.gather(*calls)) == {"done"}
    await until(lambda: len(living(processes)) == pool._REGULAR_WORKERS)


async def test_an_adopted_fork_server_runs_the_jobs():
    workers = WorkerPool("no_such_module")
    workers.adopt(ServerProcess(fake_jobs.__name__))
    try:
        assert await workers.run(fake_jobs.Allocate(1))
    finally:
        await workers.close()


async def test_an_adopted_fork_server_ends_if_no_job_comes():
    workers, started = WorkerPool(idle_seconds=0), ServerProcess(fake_jobs.__name__)
    workers.adopt(started)
    await until(lambda: started.process.returncode is not None)
