"""Running jobs in local worker processes, isolated from each other's failures."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

type JobMapper = Callable[[Callable[[Any], Any], Iterable[Any]], Generator[tuple[Any, Future[Any]]]]
"""`map_jobs` of this module or of `ray_cluster`, with its last argument bound."""


def map_jobs[Job, Output](
    function: Callable[[Job], Output], jobs: Iterable[Job], process_count: int
) -> Generator[tuple[Job, Future[Output]]]:
    """Apply `function` to each job, and yield the job with its future, in the order of completion.

    Each process is a pool of its own, because a pool fails all its jobs when one of its processes dies.
    """
    pending_jobs = deque(jobs)
    running_jobs: dict[Future[Output], tuple[Job, ProcessPoolExecutor]] = {}
    idle_pools: list[ProcessPoolExecutor] = []
    shutdown_reader, shutdown_writer = multiprocessing.Pipe(duplex=False)
    # The writer closes first, which ends the workers, so that closing the pools does not wait for their jobs.
    with shutdown_reader, ExitStack() as pool_stack, shutdown_writer:
        while pending_jobs or running_jobs:
            while pending_jobs and len(running_jobs) < process_count:
                pool = (
                    idle_pools.pop()
                    if idle_pools
                    else pool_stack.enter_context(_create_pool(shutdown_reader))
                )
                job = pending_jobs.popleft()
                running_jobs[pool.submit(function, job)] = job, pool
            for future in wait(running_jobs, return_when=FIRST_COMPLETED).done:
                job, pool = running_jobs.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    idle_pools.append(pool)
                yield job, future


def _create_pool(shutdown_reader: Connection) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), _initialize_worker, (shutdown_reader,)
    )


def _initialize_worker(shutdown_reader: Connection) -> None:
    """Make the worker exit when the pipe's writer closes: when its parent finishes, is interrupted or is killed."""

    def exit_on_shutdown() -> None:
        shutdown_reader.poll(None)
        os._exit(0)

    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_on_shutdown, daemon=True).start()
