# SPDX-License-Identifier: MIT
"""Which run an asyncio task is inside, and marks that must not end a job."""

import asyncio
import errno
import os

import pytest

import gpuclock


def pins():
    return [gpu.pin and gpu.pin.core_mhz for gpu in gpuclock.status(window_s=0)]


def pin_and_look(core_mhz):
    with gpuclock.run(core_mhz=core_mhz):
        return pins()


def mark(name):
    with gpuclock.region(name):
        pass


def test_two_tasks_are_two_jobs(machine):
    node = machine("mi300x")

    async def hold(done):
        with gpuclock.run(core_mhz=1900):
            await done.wait()
            return pins()

    async def main():
        done = asyncio.Event()
        first = asyncio.create_task(hold(done))
        await asyncio.sleep(0)
        with pytest.raises(gpuclock.BusyError):
            pin_and_look(1500)
        with pytest.raises(gpuclock.BusyError):
            await asyncio.to_thread(pin_and_look, 1500)
        done.set()
        return await first

    assert asyncio.run(main()) == [1900]
    assert node.is_as_found() and "GPUCLOCK_JOB" not in os.environ


def test_each_task_marks_its_own_run_inside_the_one_around_the_loop(machine):
    machine("mi300x:2")

    async def job(gpu):
        with gpuclock.run(core_mhz=1500, gpus=gpu) as run:
            await asyncio.sleep(0)
            mark(f"task {gpu}")
            await asyncio.to_thread(mark, f"thread {gpu}")
        return list(run.regions)

    async def main():
        return await asyncio.gather(job(0), job(1))

    with gpuclock.run(core_mhz=1900) as outer:
        assert asyncio.run(main()) == [["task 0", "thread 0"], ["task 1", "thread 1"]]
    assert not outer.regions


def test_what_a_task_starts_is_inside_its_run_while_that_lasts(machine):
    machine("mi300x")

    async def inner():
        return pin_and_look(1500)

    async def late():
        with gpuclock.run() as run:
            return run.environ["GPUCLOCK_JOB"]

    async def main():
        with gpuclock.run(core_mhz=1900) as run:
            assert await asyncio.create_task(inner()) == [1500]
            assert await asyncio.to_thread(pin_and_look, 1400) == [1400]
            await asyncio.get_running_loop().run_in_executor(None, mark, "pool")
            outliving = asyncio.create_task(late())
        assert list(run.regions) == ["pool"] and "," not in await outliving

    asyncio.run(main())


def test_names_past_the_limit_are_pooled_with_one_warning():
    with pytest.warns(gpuclock.GpuclockWarning, match="pooled") as caught, gpuclock.run() as run:
        for step in range(1030):
            with (run.region if step % 2 else gpuclock.region)(f"step {step}"):
                pass
    assert len(caught) == 1 and len(run.regions) == 1025
    assert run.regions["(other regions)"].repeats == 6


def test_a_run_that_does_not_answer_only_warns(monkeypatch):
    def silence(*arguments):
        raise gpuclock.Error(errno.ETIMEDOUT, "the run did not answer a mark")

    monkeypatch.setattr(gpuclock._ext, "mark", silence)
    with pytest.warns(gpuclock.GpuclockWarning, match="did not answer"):
        mark("step")


def test_a_run_that_outlives_its_task_passes_to_the_thread(machine):
    run = gpuclock.run(core_mhz=1500)

    async def enter():
        run.__enter__()

    async def use():
        mark("later task")
        return pin_and_look(1200)

    asyncio.run(enter())
    try:
        mark("no task")
        assert set(asyncio.run(use())) == set(pin_and_look(1200)) == {1200}
    finally:
        run.__exit__(None, None, None)
    assert [region.name for region in run.summary.regions] == ["no task", "later task"]
