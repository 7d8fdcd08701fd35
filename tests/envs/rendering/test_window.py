import copy

import numpy as np

from predictive_agent.envs.rendering.window import load_pygame


def test_the_window_shows_the_frame_after_a_copy_is_closed(make_env):
    human_env = make_env("Pursuit", render_mode="human")
    array_env = make_env("Pursuit", render_mode="rgb_array")
    human_env.reset(seed=0)
    array_env.reset(seed=0)
    copied_env = copy.deepcopy(human_env)
    copied_env.step(0)
    copied_env.close()
    human_env.step(2)
    array_env.step(2)
    pygame = load_pygame()
    displayed = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal(displayed, array_env.render())
    human_env.close()
    assert pygame.display.get_surface() is None
