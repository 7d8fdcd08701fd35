"""Supervised classifiers show that one glimpse is not sufficient, and that a fixed scan path is."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

from predictive_agent.envs.fovea import eye, retina

LOOP = [4, 6, 5, 5, 7, 7, 4, 4]  # by strides of 9 pixels
WIDE_LOOP = [4, 0, 6, 2, 5, 1, 5, 1, 7, 3, 7, 3, 4, 0, 4, 0]  # by strides of 9 and 3 in turn


def select_centering_actions(glimpses):
    """Return, for each glimpse, the shift that brings the gaze nearest to the centroid of the active cells."""
    weights = glimpses * retina.CELLS[:, 2] ** 2
    centroids = weights @ retina.CELLS[:, :2] / np.maximum(weights.sum(axis=1, keepdims=True), 1)
    return np.linalg.norm(centroids[:, None] - eye.GAZE_SHIFTS, axis=2).argmin(axis=1)


def measure_accuracy(name, centering_steps, scan_path, figure_count=40_000, epochs=8):
    """Return a small network's test accuracy, from the glimpse after centering and each along `scan_path`."""
    vector_env = gym.make_vec(f"PredictiveAgent/{name}-v0", figure_count)
    glimpse = vector_env.reset(seed=0)[0]
    for _ in range(centering_steps):
        glimpse = vector_env.step(select_centering_actions(glimpse))[0]
    glimpses = [glimpse, *(vector_env.step(np.full(figure_count, action))[0] for action in scan_path)]
    inputs = torch.tensor(np.hstack(glimpses), dtype=torch.float32)
    labels = torch.tensor(vector_env.states["label"].astype(np.int64))
    torch.manual_seed(0)
    torch.set_num_threads(1)
    test_count = figure_count // 10
    network = nn.Sequential(
        nn.Linear(inputs.shape[1], 128),
        nn.ReLU(),
        nn.Linear(128, 128),
        nn.ReLU(),
        nn.Linear(128, int(labels.max()) + 1),
    )
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    for learning_rate in [3e-3] * (epochs - 1) + [
        5e-4
    ]:  # a lower rate in the last epoch reduces the variance
        optimizer.param_groups[0]["lr"] = learning_rate
        for rows in (test_count + torch.randperm(figure_count - test_count)).split(256):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(inputs[rows]), labels[rows]).backward()
            optimizer.step()
    return (network(inputs[:test_count]).argmax(1) == labels[:test_count]).float().mean().item()


@pytest.mark.parametrize(
    ("name", "centering_steps", "scan_path"),
    [
        ("FoveaShapes", 0, LOOP),
        ("FoveaShapesEasy", 0, [6]),
        ("FoveaShapesHard", 3, WIDE_LOOP),
        ("FoveaLetters", 0, LOOP),
    ],
)
def test_a_scan_path_reaches_the_threshold_and_one_glimpse_does_not(name, centering_steps, scan_path):
    threshold = gym.spec(f"PredictiveAgent/{name}-v0").reward_threshold
    single_accuracy, scan_accuracy = (
        measure_accuracy(name, 0, []),
        measure_accuracy(name, centering_steps, scan_path),
    )
    print(f"{name}: {single_accuracy:.1%} from the first glimpse, {scan_accuracy:.1%} from the scan path")
    assert single_accuracy < 0.85
    assert (
        2 * single_accuracy - 1
        < threshold
        < 2 * scan_accuracy - 1 - 0.01 * (centering_steps + len(scan_path))
    )
