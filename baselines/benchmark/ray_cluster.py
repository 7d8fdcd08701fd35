"""Running jobs on a Ray cluster. Ray transfers the jobs and their outputs, so the nodes need no shared disk."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, as_completed

import ray

from predictive_agent.baselines.errors import UsageError

MAX_RETRIES = 3  # of a job whose worker or node has died; a job that raises an error is not retried


def map_jobs[Job, Output](
    function: Callable[[Job], Output], jobs: Iterable[Job], address: str
) -> Generator[tuple[Job, Future[Output]]]:
    """Apply `function` to each job, and yield the job with its future, in the order of completion."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        connection = ray.init(address)
    except (ConnectionError, ValueError) as error:
        raise UsageError(f"Cannot reach a Ray cluster at {address}: {error}") from error
    with connection:
        # With num_cpus=1, Ray limits each job to one thread.
        remote_function = ray.remote(num_cpus=1, max_retries=MAX_RETRIES)(function)
        references = [(remote_function.remote(job), job) for job in jobs]
        jobs_by_future = {reference.future(): job for reference, job in references}
        for future in as_completed(jobs_by_future):
            yield jobs_by_future[future], future
