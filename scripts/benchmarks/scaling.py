"""The cost of a step and the peak memory as the buffer grows, and past its capacity."""

import resource
import sys
import time

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy, generate_episode_seeds
from predictive_agent.baselines.tasks import find_task


def main(task_id: str = "PickAndBasket-v0", *step_counts: str) -> None:
    """Each cost is the mean over the doubling up to that step count, which includes several refits."""
    task = find_task(task_id)
    agent = PredictiveAgent(task.make_env(), seed=0)
    print("| steps | µs a step | peak MB | return |\n| --- | --- | --- | --- |")
    for step_count in map(int, step_counts or (100_000, 1_000_000, 2_000_000, 4_000_000)):
        agent.learn(max(step_count // 2 - agent.steps, 0))
        steps = step_count - agent.steps
        start = time.process_time()
        agent.learn(steps)
        cost = (time.process_time() - start) / steps
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        mean_return = evaluate_policy(
            agent, task.make_eval_env, generate_episode_seeds(0, 0, task.final_episodes)
        ).mean()
        print(f"| {step_count:,} | {cost * 1e6:.0f} | {peak / 1_024:.0f} | {mean_return:.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
