"""The targets as they are, permuted and rescaled, with noise channels, and at ten times the budget."""

import tyro
from perturbations import add_noise_channels, permute_and_rescale
from runs import Table, measure_final_return

from predictive_agent.baselines.tasks import BenchmarkSpec


def run_variant(column: str, task: BenchmarkSpec, seed: int) -> float:
    if column == "disguised":
        scale = 1_000.0 ** (-1) ** seed
        return round(
            measure_final_return(task, seed, 1, lambda env: permute_and_rescale(env, seed, scale)) / scale, 6
        )
    if column == "noisy":
        return measure_final_return(task, seed, 2, lambda env: add_noise_channels(env, seed))
    return measure_final_return(task, seed, {"plain": 1, "tenfold": 10}[column])


if __name__ == "__main__":
    tyro.cli(Table, description=__doc__).print_results(
        run_variant, ("plain", "disguised", "noisy", "tenfold")
    )
