"""With inhibition of return, the gaze visits all five shapes in at least 95% of scenes; without it, one shape.

Lateral inhibition leaves only the strongest input. The three scanners are compared by the glimpses they need.
"""

import sys

import numpy as np

from predictive_agent.envs import Fovea
from predictive_agent.vision import Attention, FixedSegments, Scanner, Scanning, Scene, SlidingWindow, rivalry

IMAGE_SIZE = 135
SHAPE_COUNT = 5
SCENE_COUNT = 200
MAX_GLIMPSES = 200  # enough for either fixed scan path to cover the scene
INHIBITION_TRIALS = 1_000
MIN_SCENE_FRACTION = 0.95
BACKGROUND = -1

type ScanPath = list[int]
"""The index of the shape at the centre of each glimpse, or `BACKGROUND`."""


def record_scan_paths(scanner: Scanner, seed: int) -> list[ScanPath]:
    """Return a path for each scene, which ends once every shape has been visited."""
    scene = Scene(SHAPE_COUNT, IMAGE_SIZE)
    env = Scanning(Fovea(scene), scanner)
    paths = []
    for scene_index in range(SCENE_COUNT):
        _, info = env.reset(seed=seed * SCENE_COUNT + scene_index)
        path: ScanPath = []
        while len(path) < MAX_GLIMPSES and count_visited_shapes(path) < SHAPE_COUNT:
            x, y = (info["gaze"] + IMAGE_SIZE // 2).astype(int)
            path.append(next((index for index, mask in enumerate(scene.shapes) if mask[y, x]), BACKGROUND))
            *_, info = env.step(0)
        paths.append(path)
    return paths


def count_visited_shapes(path: ScanPath) -> int:
    return len(set(path) - {BACKGROUND})


def is_stuck(path: ScanPath) -> bool:
    """Return whether the second half of the glimpse budget was spent on a single shape."""
    return path[-1] != BACKGROUND and set(path[MAX_GLIMPSES // 2 :]) == {path[-1]}


def report_coverage(scanner_name: str, paths: list[ScanPath]) -> float:
    """Print a scanner's results, and return the fraction of scenes in which it visited every shape."""
    mean_shape_count = np.mean([count_visited_shapes(path) for path in paths])
    complete_lengths = [len(path) for path in paths if count_visited_shapes(path) == SHAPE_COUNT]
    complete_fraction = len(complete_lengths) / SCENE_COUNT
    line = f"{scanner_name}: {mean_shape_count:.2f} shapes per scene, and all five in {complete_fraction:.1%}"
    if complete_lengths:
        line += f", after a mean of {np.mean(complete_lengths):.0f} glimpses"
    print(line)
    return complete_fraction


def measure_inhibition_accuracy(seed: int) -> float:
    """Return the fraction of trials, with 2 to 50 inputs each, in which only the strongest input stays active."""
    rng = np.random.default_rng(seed)
    correct_count = 0
    for _ in range(INHIBITION_TRIALS):
        strengths = rng.random(rng.integers(2, 51))
        *_, final_activations = rivalry(strengths)
        if np.flatnonzero(final_activations).tolist() == [strengths.argmax()]:
            correct_count += 1
    return correct_count / INHIBITION_TRIALS


def main(seed: int = 0) -> int:
    inhibition_accuracy = measure_inhibition_accuracy(seed)
    print(f"lateral inhibition leaves only the strongest input in {inhibition_accuracy:.1%} of trials")
    report_coverage("fixed segments", record_scan_paths(FixedSegments(IMAGE_SIZE, IMAGE_SIZE), seed))
    report_coverage("sliding window", record_scan_paths(SlidingWindow(IMAGE_SIZE, IMAGE_SIZE), seed))

    paths = record_scan_paths(Attention(IMAGE_SIZE, IMAGE_SIZE, half_life=None), seed)
    report_coverage("attention without inhibition of return", paths)
    stuck_fraction = np.mean([is_stuck(path) for path in paths])
    print(f"  the last {MAX_GLIMPSES // 2} glimpses stay on one shape in {stuck_fraction:.1%} of scenes")

    paths = record_scan_paths(Attention(IMAGE_SIZE, IMAGE_SIZE), seed)
    complete_fraction = report_coverage("attention with inhibition of return", paths)
    passed = complete_fraction >= MIN_SCENE_FRACTION and stuck_fraction >= MIN_SCENE_FRACTION
    return 0 if passed and inhibition_accuracy == 1 else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
