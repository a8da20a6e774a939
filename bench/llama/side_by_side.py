"""Processes that prepare at the same time, since torch.compile is slow, and take turns to time."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.synchronize import Barrier
from typing import cast

# Each process must enter this equally often. While one is inside, all the others wait.
Alone = Callable[[], AbstractContextManager[None]]


@contextmanager
def _alone(barrier: Barrier, place: int) -> Iterator[None]:
    for _ in range(place + 1):
        barrier.wait()
    yield
    for _ in range(barrier.parties - place):
        barrier.wait()


def run_side_by_side(tasks: Sequence[Callable[[Alone], None]]) -> bool:
    """Whether all succeed. One that fails stops the others. The caller must not have used CUDA."""
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(len(tasks))
    running = {}
    for place, task in enumerate(tasks):
        process = context.Process(target=task, args=[partial(_alone, barrier, place)])
        process.start()
        running[process.sentinel] = process
    while running:
        ended = running.pop(cast(int, wait(list(running))[0]))
        ended.join()
        if ended.exitcode:
            for process in running.values():
                process.terminate()
            return False
    return True
