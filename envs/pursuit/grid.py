"""The grid, the actions and the drawing that `Pursuit` and `PursuitEvasive` share."""

import numpy as np

from predictive_agent._utils.arrays import IntArray
from predictive_agent.envs.base.task import bind_keys
from predictive_agent.envs.rendering import canvas

GRID_SIZE = 15
ACTION_OFFSETS = np.array([(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)])  # shape (9, 2)
ACTION_NAMES = ("up-left", "up", "up-right", "left", "stay", "right", "down-left", "down", "down-right")
KEYS = bind_keys("qweasdzxc")
CHANNEL_NAMES = ("target x", "target y", "target dx", "target dy")


def draw_target_and_pursuer(panel: canvas.Panel, target: IntArray, pursuer: IntArray) -> None:
    """Draw both at their cells, each given as (x, y)."""
    panel.draw_circle(target[0] + 0.5, target[1] + 0.5, 0.32, canvas.AMBER)
    color = canvas.GREEN if (target == pursuer).all() else canvas.BLUE
    panel.draw_circle(pursuer[0] + 0.5, pursuer[1] + 0.5, 0.58, color, hollow=True)
