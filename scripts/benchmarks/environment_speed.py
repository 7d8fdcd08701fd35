"""Measure the steps per second of every environment beside its peer, and print a Markdown table.

Times are CPU times, and each figure is the best of several rounds that alternate between task and peer.
Actions are random, and resets are included. Exits with 1 if any ratio is below its target.
"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym

from predictive_agent.envs import ENV_IDS

CARTPOLE_ID = "CartPole-v1"
MINIGRID_ID = "minigrid:MiniGrid-DoorKey-5x5-v0"
WORKLOAD_STEPS = 200
SLOW_WORKLOAD_STEPS = 10  # for MiniGrid's vector environment, which loops in Python

Workload = Callable[[], int]
"""Runs a fixed list of actions, and returns the number of environment steps."""


class Column(NamedTuple):
    env_count: int | None  # None for `gym.make`
    min_ratio: float  # the target for the task's speed divided by the peer's


COLUMNS_BY_PEER = {
    CARTPOLE_ID: (Column(None, 2), Column(64, 2), Column(4_096, 2)),
    MINIGRID_ID: (Column(None, 4), Column(64, 20)),
}


def get_peer_id(env_id: str) -> str:
    has_retina = "ring 1 up" in gym.make(env_id).metadata["channel_names"]
    return MINIGRID_ID if has_retina else CARTPOLE_ID


def create_workload(env_id: str, env_count: int | None) -> Workload:
    env: Any = gym.make(env_id) if env_count is None else gym.make_vec(env_id, env_count)
    env.reset(seed=0)
    env.action_space.seed(0)
    step_count = SLOW_WORKLOAD_STEPS if env_id == MINIGRID_ID and env_count else WORKLOAD_STEPS
    actions = [env.action_space.sample() for _ in range(step_count)]

    def run_actions() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if env_count is None and (terminated or truncated):
                env.reset()
        return step_count * (env_count or 1)

    run_actions()  # compiles the kernels
    return run_actions


def measure_steps_per_second(workload: Workload, min_seconds: float) -> float:
    start_time = time.process_time()
    step_count = 0
    while (elapsed := time.process_time() - start_time) < min_seconds:
        step_count += workload()
    return step_count / elapsed


def print_table(peer_id: str, env_ids: list[str], round_count: int, min_seconds: float) -> bool:
    """Measure and print the tasks that share a peer. Return whether every ratio reaches its target."""
    columns = COLUMNS_BY_PEER[peer_id]
    headings = [f"`make_vec`, {column.env_count:,}" if column.env_count else "`make`" for column in columns]
    print("| thousand steps per second |", " | ".join(headings), "|")
    print("| --- " * (len(columns) + 1) + "|")
    peer_workloads = {column: create_workload(peer_id, column.env_count) for column in columns}
    best_peer_speeds = dict.fromkeys(columns, 0.0)
    are_targets_met = True
    for env_id in env_ids:
        cells = []
        for column in columns:
            workload = create_workload(env_id, column.env_count)
            speed = peer_speed = 0.0
            for _ in range(round_count):
                speed = max(speed, measure_steps_per_second(workload, min_seconds))
                peer_speed = max(peer_speed, measure_steps_per_second(peer_workloads[column], min_seconds))
            best_peer_speeds[column] = max(best_peer_speeds[column], peer_speed)
            is_target_met = speed >= column.min_ratio * peer_speed
            are_targets_met &= is_target_met
            suffix = "" if is_target_met else ", short"
            cells.append(f"{speed / 1e3:,.0f} ({speed / peer_speed:.1f}×{suffix})")
        print(f"| `{env_id.partition('/')[2]}` |", " | ".join(cells), "|", flush=True)
    cells = [f"{speed / 1e3:,.1f} (target {column.min_ratio}×)" for column, speed in best_peer_speeds.items()]
    print(f"| peer: `{peer_id.rpartition(':')[2]}` |", " | ".join(cells), "|\n")
    return are_targets_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("substrings", nargs="*", help="measure only the ids that contain one of these")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.04, help="the minimum duration of a round")
    arguments = parser.parse_args()
    substrings = arguments.substrings or [""]
    selected_ids = [env_id for env_id in ENV_IDS if any(substring in env_id for substring in substrings)]
    if not selected_ids:
        parser.error(f"no id contains any of {substrings}")
    if arguments.rounds < 1 or not arguments.seconds > 0:
        parser.error(
            f"--rounds and --seconds must be positive, not {arguments.rounds} and {arguments.seconds}"
        )
    are_targets_met = True
    for peer_id in COLUMNS_BY_PEER:
        if env_ids := [env_id for env_id in selected_ids if get_peer_id(env_id) == peer_id]:
            are_targets_met &= print_table(peer_id, env_ids, arguments.rounds, arguments.seconds)
    return 0 if are_targets_met else 1


if __name__ == "__main__":
    sys.exit(main())
