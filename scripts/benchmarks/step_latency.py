"""The longest `step` of a real-time loop, with and without `background_refit`, beside the time of a refit."""

import io
import time
from typing import Any

import numpy as np
import tyro
from threadpoolctl import threadpool_limits

from predictive_agent import PredictiveAgent


def measure_step_seconds(agent: PredictiveAgent) -> np.ndarray:
    """Return the wall time of each `begin` and `step` call, up to and including the one that adopts a new fit."""
    env: Any = agent.env
    durations = []
    action = None
    first_fit = agent.learner.model_fit
    while agent.learner.model_fit is first_fit:
        arguments = env.reset()[:1] if action is None else env.step(action)[:4]
        start = time.perf_counter()
        action = agent.begin(*arguments) if action is None else agent.step(*arguments)
        durations.append(time.perf_counter() - start)
    return np.array(durations)


def main(
    tasks: tuple[str, ...] = ("FoveaShapes-v0", "PickAndBasket-v0", "CartPole-v1", "Taxi-v4"),
    row_count: int = 100_000,
) -> None:
    """Train to `row_count` rows, and time the calls up to the end of the next refit."""
    print("| task | refit ms | longest call in the background ms | ratio | 99.9th percentile ms |")
    print("|" + " --- |" * 5)
    with threadpool_limits(1):
        for task in tasks:
            PredictiveAgent(task, seed=0).learn(row_count).save(file := io.BytesIO())
            blocking, background = (
                measure_step_seconds(PredictiveAgent.load(file, task, background_refit=flag)) * 1e3
                for flag in (False, True)
            )
            figures = (
                blocking.max(),
                background.max(),
                blocking.max() / background.max(),
                np.quantile(background, 0.999),
            )
            print(f"| `{task}` |", " | ".join(f"{figure:,.1f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
