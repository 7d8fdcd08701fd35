import gymnasium as gym
import numpy as np
import pytest

PURSUIT_ID = "PredictiveAgent/Pursuit-v0"


def test_spawned_workers_match_the_native_vector_env():
    async_env = gym.make_vec(f"predictive_agent:{PURSUIT_ID}", 1, "async", {"context": "spawn"})
    try:
        assert np.array_equal(async_env.reset(seed=4)[0], gym.make_vec(PURSUIT_ID, 1).reset(seed=4)[0])
    finally:
        async_env.close()


def test_seed_list_and_reset_mask_affect_only_their_environments():
    vector_env = gym.make_vec(PURSUIT_ID, 3)
    single_env = gym.make(PURSUIT_ID)
    first, _ = vector_env.reset(seed=[9, 2**70, 9])
    second, _ = vector_env.reset(seed=[1, 2, 3], options={"reset_mask": np.array([False, True, False])})
    assert np.array_equal(first, [single_env.reset(seed=seed)[0] for seed in (9, 2**70, 9)])
    assert np.array_equal(second, [first[0], single_env.reset(seed=2)[0], first[2]])


def test_step_after_termination_needs_a_reset_if_autoreset_is_disabled():
    env = gym.make_vec("PredictiveAgent/FoveaShapes-v0", 2, autoreset_mode="Disabled")
    env.reset(seed=0)
    env.step([0, 10])
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        env.step([0, 10])


def test_the_time_limit_can_be_disabled():
    env = gym.make_vec(PURSUIT_ID, 1, max_episode_steps=-1)
    env.reset(seed=0)
    assert not any(env.step([0])[3][0] for _ in range(250))


@pytest.mark.parametrize(
    "kwargs",
    [{"num_envs": 0}, {"num_envs": 10**9}, {"max_episode_steps": 0}, {"autoreset_mode": "soon"}],
    ids=str,
)
def test_invalid_arguments_are_named(kwargs):
    with pytest.raises(ValueError, match=f"{next(iter(kwargs))} must be"):
        gym.make_vec(PURSUIT_ID, **kwargs)


def test_invalid_reset_arguments_are_named():
    env = gym.make_vec(PURSUIT_ID, 2)
    with pytest.raises(ValueError, match="seed must be a list of 2"):
        env.reset(seed=[1])
    with pytest.raises(ValueError, match="reset_mask must be"):
        env.reset(options={"reset_mask": np.array([True])})
    with pytest.raises(gym.error.ResetNeeded):
        env.reset(options={"reset_mask": np.array([True, False])})


def test_human_render_mode_is_rejected():
    with pytest.raises(ValueError, match="no window"):
        gym.make_vec(PURSUIT_ID, render_mode="human")


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_the_registered_time_limit_truncates_and_an_answer_on_its_step_terminates(mode):
    env = gym.make_vec("PredictiveAgent/FoveaShapes-v0", 2, autoreset_mode=mode)
    env.reset(seed=0)
    assert not np.any([env.step([0, 0])[2:4] for _ in range(29)])
    _, _, terminated, truncated, _ = env.step([0, 10])
    assert terminated.tolist() == [False, True]
    assert truncated[0]
