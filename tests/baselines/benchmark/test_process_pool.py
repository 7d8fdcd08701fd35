import multiprocessing
import operator
import os
import signal
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from predictive_agent.baselines.benchmark.process_pool import map_jobs


def test_closing_the_generator_ends_running_jobs():
    finished_jobs = map_jobs(operator.call, [os.getpid, signal.pause], process_count=2)
    assert next(finished_jobs)[1].result() != os.getpid()
    finished_jobs.close()
    assert not multiprocessing.active_children()


def test_jobs_continue_after_a_worker_dies():
    jobs = [partial(os._exit, 1), partial(int, "x"), partial(int, "7")]
    died, raised, finished = (future for _, future in map_jobs(operator.call, jobs, process_count=1))
    assert isinstance(died.exception(), BrokenProcessPool)
    assert isinstance(raised.exception(), ValueError)
    assert finished.result() == 7
