"""Retained transitions preserve a skill that a FIFO buffer loses, and are corrected when the task changes.

Evicting duplicates first keeps rare transitions for longer.
"""

import sys
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds

CAPACITY = 2_048
ROOM_COUNT = 12
DOOR_COUNT = 4
SEED_COUNT = 5
EVALUATION_EPISODES = 50
MAX_LIFETIME = 20 * CAPACITY
MIN_SKILL = 0.9


class DoorsEnv(gym.Env[Any, Any]):
    """A chain of rooms. In each, one door leads forward and the others back.

    The observation is (`task_id`, room). `task_id` and `layout_seed` together determine the correct doors.
    """

    observation_space = spaces.MultiDiscrete([2, ROOM_COUNT])
    action_space = spaces.Discrete(DOOR_COUNT)

    def __init__(self, task_id: int, layout_seed: int) -> None:
        self.task_id = task_id
        self.correct_doors = np.random.default_rng([task_id, layout_seed]).integers(
            DOOR_COUNT, size=ROOM_COUNT
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.room = int(self.np_random.integers(ROOM_COUNT - 1))
        self.step_count = 0
        return np.array([self.task_id, self.room]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if action == self.correct_doors[self.room]:
            self.room += 1
        else:
            self.room = max(self.room - 1, 0)
        self.step_count += 1
        terminated = self.room == ROOM_COUNT - 1
        truncated = self.step_count == 2 * ROOM_COUNT
        return np.array([self.task_id, self.room]), float(terminated), terminated, truncated, {}


def measure_success_rate(agent: PredictiveAgent, task_id: int, layout_seed: int) -> float:
    make_env = partial(DoorsEnv, task_id, layout_seed)
    return float(evaluate_policy(agent, make_env, generate_episode_seeds(0, 0, EVALUATION_EPISODES)).mean())


def train_on_task(agent: PredictiveAgent, task_id: int, layout_seed: int, step_count: int) -> None:
    agent.set_env(DoorsEnv(task_id, layout_seed))
    agent.learn(step_count)


def measure_retention(seed: int, retained_fraction: float) -> tuple[float, float]:
    """Return the fraction of task 0's success rate left after training on task 1, and its rate on a new layout."""
    agent = PredictiveAgent(DoorsEnv(0, seed), seed=seed, capacity=CAPACITY, frozen=retained_fraction)
    agent.learn(1_500)
    initial_success_rate = measure_success_rate(agent, 0, seed)
    train_on_task(agent, 1, seed, 10 * CAPACITY)
    retention = measure_success_rate(agent, 0, seed) / initial_success_rate
    new_layout_seed = seed + 1_000
    train_on_task(agent, 0, new_layout_seed, CAPACITY)
    return retention, measure_success_rate(agent, 0, new_layout_seed)


def is_rare_task_cited(agent: PredictiveAgent) -> bool:
    """Return whether any decision in task 1 cites a transition from task 1."""
    for room in range(ROOM_COUNT):
        _, state = agent.predict(np.array([1, room]))
        if any(precedent.observation["obs[0]"] == 1 for precedent in agent.explain(state).precedents):
            return True
    return False


def measure_rare_event_lifetime(seed: int, evict_duplicates_first: bool) -> int:
    """Return the steps on task 0 for which 30 steps on task 1 stay in the buffer, up to `MAX_LIFETIME`."""
    agent = PredictiveAgent(
        DoorsEnv(0, seed), seed=seed, capacity=CAPACITY, frozen=0, twins=evict_duplicates_first
    )
    agent.learn(500)
    train_on_task(agent, 1, seed, 30)
    start_step = agent.steps
    while is_rare_task_cited(agent) and agent.steps - start_step < MAX_LIFETIME:
        train_on_task(agent, 0, seed, CAPACITY // 4)
    return agent.steps - start_step


def main(seed: int = 0) -> int:
    seeds = range(seed, seed + SEED_COUNT)
    fifo_retention, _ = np.mean([measure_retention(run_seed, 0) for run_seed in seeds], axis=0)
    retention, new_layout_rate = np.mean([measure_retention(run_seed, 0.25) for run_seed in seeds], axis=0)
    fifo_lifetime = measure_rare_event_lifetime(seed, evict_duplicates_first=False)
    lifetime = measure_rare_event_lifetime(seed, evict_duplicates_first=True)
    print(
        f"a rare event lasts {fifo_lifetime:,} steps in a FIFO buffer, and {lifetime:,} if duplicates go first"
    )
    print(
        f"one buffer length after its layout changes, the first task is solved in {new_layout_rate:.0%} of episodes"
    )
    print(f"of the first skill, a FIFO buffer keeps {fifo_retention:.0%} and retention keeps {retention:.0%}")
    retention_passed = fifo_retention < MIN_SKILL <= min(retention, new_layout_rate)
    return 0 if retention_passed and lifetime > fifo_lifetime else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
