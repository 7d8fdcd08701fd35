"""The gaze learns to track a moving object that affects the reward, and ignores a distractor.

A red and a blue disc drift across the image, each with a small lamp that is lit at random. The agent is rewarded
for reporting whether the target disc's lamp is lit. The reward does not depend on the gaze, but a lamp is too
small to activate a cell of the retina's outer ring. Each disc is the target in one run.
"""

import sys
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit, TransformObservation

from predictive_agent import PredictiveAgent
from predictive_agent.envs import Fovea
from predictive_agent.envs.fovea.eye import DIRECTIONS
from predictive_agent.envs.fovea.retina import ACTIVATION_THRESHOLD

# In pixels.
IMAGE_SIZE = 96
DISC_RADIUS = 14
LAMP_RADIUS = 6
DISC_SPEED = 1.5
FIXATION_RADIUS = 13.5  # from the gaze to the edge of the retina's third ring

RED, GREEN, BLUE = range(3)
EPISODE_LENGTH = 100
TRAINING_STEPS = 15_000
EVALUATION_EPISODES = 50
DISCOUNT = 0.8  # a gaze action pays off within a few timesteps, so later rewards would only add variance
MIN_TARGET_FIXATION_RATE = 0.8
MAX_EXCESS_DISTRACTOR_RATE = 0.05  # above the chance level


class DiscsEnv(gym.Env[np.ndarray, Any]):
    def __init__(self, target_index: int) -> None:
        self.target_index = target_index
        self.observation_space = spaces.Box(0, 255, (IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
        self.action_space = spaces.Discrete(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.positions = self.np_random.uniform(DISC_RADIUS, IMAGE_SIZE - DISC_RADIUS, (2, 2))  # (disc, xy)
        headings = self.np_random.uniform(0, 2 * np.pi, 2)
        self.velocities = DISC_SPEED * np.column_stack([np.cos(headings), np.sin(headings)])
        self._sample_lamps()
        return self._render_image(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward = float(action == self.is_lit[self.target_index])
        hits_wall = np.abs(self.positions + self.velocities - IMAGE_SIZE / 2) > IMAGE_SIZE / 2 - DISC_RADIUS
        self.velocities[hits_wall] *= -1
        self.positions += self.velocities
        self._sample_lamps()
        return self._render_image(), reward, False, False, {}

    def _sample_lamps(self) -> None:
        self.is_lit = self.np_random.random(2) < 0.5

    def _render_image(self) -> np.ndarray:
        image = np.zeros((IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
        pixel_centers = np.arange(IMAGE_SIZE) + 0.5
        for (x, y), color, is_lit in zip(self.positions, (RED, BLUE), self.is_lit, strict=True):
            squared_distances = (pixel_centers - x) ** 2 + (pixel_centers[:, None] - y) ** 2
            image[squared_distances <= DISC_RADIUS**2, color] = 255
            if is_lit:
                image[squared_distances <= LAMP_RADIUS**2, GREEN] = 255
        return image


class Rollouts(NamedTuple):
    gaze_positions: np.ndarray  # shape (episode, timestep, 1, xy)
    disc_positions: np.ndarray  # shape (episode, timestep, disc, xy)
    accuracy: float


def wrap_in_fovea(discs: DiscsEnv) -> gym.Env[Any, Any]:
    """The observation becomes one bit for each primary colour in each of the retina's 32 cells."""
    fovea = Fovea(TimeLimit(discs, EPISODE_LENGTH), colour=True)
    return TransformObservation(
        fovea, lambda cells: cells > 255 * ACTIVATION_THRESHOLD, spaces.MultiBinary(96)
    )


def record_rollouts(agent: PredictiveAgent, target_index: int) -> Rollouts:
    discs = DiscsEnv(target_index)
    env = wrap_in_fovea(discs)
    gaze_positions = np.empty((EVALUATION_EPISODES, EPISODE_LENGTH, 1, 2))
    disc_positions = np.empty((EVALUATION_EPISODES, EPISODE_LENGTH, 2, 2))
    total_reward = 0.0
    for episode in range(EVALUATION_EPISODES):
        observation, _ = env.reset(seed=10**6 * (agent.seed + 1) + episode)
        state = None
        gaze = np.full(2, IMAGE_SIZE / 2)
        tilt = 0.0
        for timestep in range(EPISODE_LENGTH):
            action, state = agent.predict(observation, state)
            observation, reward, *_ = env.step(action)
            total_reward += float(reward)
            gaze, tilt = apply_gaze_action(gaze, tilt, env.metadata["gaze_names"][action[1]])
            gaze_positions[episode, timestep] = gaze
            disc_positions[episode, timestep] = discs.positions
    return Rollouts(gaze_positions, disc_positions, total_reward / (EVALUATION_EPISODES * EPISODE_LENGTH))


def apply_gaze_action(gaze: np.ndarray, tilt: float, action_name: str) -> tuple[np.ndarray, float]:
    """Return the gaze's position and tilt after an action, as `Fovea` documents them."""
    if action_name.startswith("turn"):
        return gaze, tilt + np.radians(15 if action_name == "turn right" else -15)
    if action_name == "still":
        return gaze, tilt
    direction, stride = action_name.split()
    offset = int(stride) * complex(*DIRECTIONS[direction]) * np.exp(1j * tilt)
    return (gaze + (offset.real, offset.imag)).clip(0, IMAGE_SIZE), tilt


def compute_fixation_rates(rollouts: Rollouts, episode_shift: int = 0) -> np.ndarray:
    """Return, for each disc, the fraction of timesteps at which its centre is within `FIXATION_RADIUS`.

    A nonzero `episode_shift` pairs the discs with another episode's gaze, which gives the chance level.
    """
    gaze_positions = np.roll(rollouts.gaze_positions, episode_shift, axis=0)
    distances = np.abs(gaze_positions - rollouts.disc_positions).max(axis=-1)
    return (distances <= FIXATION_RADIUS).mean(axis=(0, 1))


def train_and_evaluate(target_index: int, color_name: str, seed: int) -> bool:
    """Return whether the gaze tracks the target and ignores the distractor."""
    agent = PredictiveAgent(wrap_in_fovea(DiscsEnv(target_index)), seed=seed, discount=DISCOUNT)
    rollouts = record_rollouts(agent.learn(TRAINING_STEPS), target_index)
    distractor_index = 1 - target_index
    target_rate, distractor_rate = compute_fixation_rates(rollouts)[[target_index, distractor_index]]
    chance_rate = np.mean(
        [compute_fixation_rates(rollouts, shift)[distractor_index] for shift in range(1, EVALUATION_EPISODES)]
    )
    print(
        f"{color_name} target: {rollouts.accuracy:.1%} correct answers; the gaze is on it at {target_rate:.1%} of "
        f"timesteps, and on the distractor at {distractor_rate:.1%}, where chance gives {chance_rate:.1%}"
    )
    ignores_distractor = distractor_rate <= chance_rate + MAX_EXCESS_DISTRACTOR_RATE
    return bool(target_rate >= MIN_TARGET_FIXATION_RATE and ignores_distractor)


def main(seed: int = 0) -> int:
    results = [
        train_and_evaluate(index, color_name, seed) for index, color_name in enumerate(("red", "blue"))
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
