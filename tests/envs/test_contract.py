"""The contract of every registered environment, also under the arguments that change its spaces."""

import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as check_sb3_env

from predictive_agent.envs import ENV_IDS, NAMESPACE, reference_policy

pytestmark = pytest.mark.filterwarnings("error")

VARIANTS = [
    ("PickAndBasket", {"split_actions": True, "held_out": [[1, 1]]}),
    ("Pursuit", {"curve": "knot"}),
    ("TextParrot", {"words": ["да", "привет", "мир"], "reward": "word"}),
    ("FoveaShapes", {"levels": 16}),
    ("FoveaShapes", {"dataset": "made by the fixture"}),
    ("FoveaShapes", {"colour": True, "zoom": True}),
    ("BugWorld", {"vision": "fovea"}),
    ("Melody", {"beat": True, "wrong_rewards": 0.02}),
]
CASES = [(id_, {}) for id_ in ENV_IDS] + [(f"{NAMESPACE}/{name}-v0", kwargs) for name, kwargs in VARIANTS]


@pytest.fixture(params=CASES, ids=lambda case: "+".join([case[0].partition("/")[2], *case[1]]))
def case(request, tmp_path):
    env_id, kwargs = request.param
    if "dataset" in kwargs:
        images = np.random.default_rng(0).integers(256, size=(6, 20, 30), dtype=np.uint8)
        np.savez(tmp_path / "dataset.npz", images=images, labels=np.arange(6) % 3)
        kwargs = {"dataset": str(tmp_path / "dataset.npz")}
    return env_id, kwargs


@pytest.fixture
def make_single(case):
    return partial(gym.make, case[0], **case[1])


@pytest.fixture
def make_vector(case):
    return partial(gym.make_vec, case[0], **case[1])


def sample_actions(env, count):
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(count)]


def run_actions(env, actions):
    """Return the result of each step, and of the reset after each episode."""
    results = []
    for action in actions:
        results.append(env.step(action))
        if not isinstance(env, gym.vector.VectorEnv) and any(results[-1][2:4]):
            results.append(env.reset())
    return results


def assert_equivalent(first, second):
    assert data_equivalence(first, second, exact=True), (first, second)


def test_env_ids_lists_every_registered_id():
    assert set(ENV_IDS) == {id_ for id_, spec in gym.registry.items() if spec.namespace == NAMESPACE}


def test_env_passes_both_checkers_without_a_warning(make_single):
    check_env(make_single().unwrapped)
    check_sb3_env(make_single())


def test_observations_stay_in_their_space(make_single):
    env = make_single()
    env.reset(seed=0)
    assert all(result[0] in env.observation_space for result in run_actions(env, sample_actions(env, 500)))


def test_the_seed_determines_the_trajectory(make_single, case):
    actions = sample_actions(make_single(), 300)

    def run_seed(seed):
        env = make_single()
        return [env.reset(seed=seed), *run_actions(env, actions)]

    assert_equivalent(run_seed(1), run_seed(1))
    is_deterministic = case == (f"{NAMESPACE}/Melody-v0", {})
    assert data_equivalence(run_seed(1), run_seed(2)) == is_deterministic
    assert data_equivalence(run_seed(None), run_seed(None)) == is_deterministic


def test_a_reset_in_mid_episode_clears_all_state(make_single, make_vector):
    for factory in (make_single, partial(make_vector, 3)):
        used_env, new_env = (factory(max_episode_steps=7, render_mode="rgb_array") for _ in range(2))
        actions = sample_actions(used_env, 30)
        used_env.reset(seed=5)
        run_actions(used_env, actions[-6:])
        assert_equivalent(used_env.reset(seed=1), new_env.reset(seed=1))
        assert_equivalent(used_env.render(), new_env.render())
        assert_equivalent(run_actions(used_env, actions), run_actions(new_env, actions))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("limit_kwargs", [{}, {"max_episode_steps": 1}, {"max_episode_steps": 8}], ids=str)
def test_the_vector_env_matches_single_envs(make_vector, mode, limit_kwargs):
    native_env = make_vector(3, autoreset_mode=mode, **limit_kwargs)
    sync_env = make_vector(3, "sync", {"autoreset_mode": mode}, **limit_kwargs)
    assert native_env.metadata["autoreset_mode"] is mode
    assert (native_env.observation_space, native_env.action_space) == (
        sync_env.observation_space,
        sync_env.action_space,
    )
    assert_equivalent(native_env.reset(seed=7), sync_env.reset(seed=7))
    episode_count = 0
    for actions in sample_actions(native_env, 40 if limit_kwargs else 210):
        result = native_env.step(actions)
        assert_equivalent(result, sync_env.step(actions))
        done = result[2] | result[3]
        episode_count += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            assert_equivalent(*(env.reset(options={"reset_mask": done}) for env in (native_env, sync_env)))
    assert episode_count >= 3


def test_the_time_limit_truncates(make_single):
    env = make_single(max_episode_steps=3)
    env.reset(seed=0)
    action = np.zeros_like(env.action_space.sample())
    assert [env.step(action)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]


def test_returned_values_are_not_modified_later(make_single, make_vector):
    for env in (
        make_single(),
        make_vector(2),
        make_vector(2, autoreset_mode="SameStep", max_episode_steps=3),
    ):
        returned = [env.reset(seed=0)]
        copies = copy.deepcopy(returned)
        for action in sample_actions(env, 60):
            results = run_actions(env, [action])
            returned += results
            copies += copy.deepcopy(results)
        assert_equivalent(returned, copies)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_like_the_original(make_single, make_vector, clone):
    for env in (make_single(), make_vector(2)):
        actions = sample_actions(env, 250)
        env.reset(seed=0)
        run_actions(env, actions[:5])
        copied_env = clone(env)
        assert_equivalent(run_actions(copied_env, actions), run_actions(env, actions))


def test_the_spec_round_trips_through_json(make_single):
    env = make_single()
    assert_equivalent(gym.make(EnvSpec.from_json(env.spec.to_json())).reset(seed=3), env.reset(seed=3))


def test_invalid_actions_are_rejected_and_change_nothing(make_single, make_vector):
    for env in (make_single(), make_vector(2)):
        env.reset(seed=0)
        copied_env = copy.deepcopy(env)
        valid_action = np.array(env.action_space.sample())
        for value in (-1, 10**6):
            invalid_action = valid_action.copy()
            invalid_action.flat[-1] = value
            with pytest.raises(ValueError, match=f"{value}.* is outside the action space"):
                env.step(invalid_action[()])
        for malformed in (valid_action + 0.5, np.stack([valid_action] * 3), None, "left"):
            with pytest.raises(ValueError, match="must be integers of shape"):
                env.step(malformed)
        assert_equivalent(env.step(valid_action), copied_env.step(valid_action))


def test_stepping_or_rendering_needs_a_reset(make_single, make_vector):
    for env in (make_single(render_mode="rgb_array"), make_vector(2, render_mode="rgb_array")):
        with pytest.raises(gym.error.ResetNeeded):
            env.step(env.action_space.sample())
        with pytest.raises(gym.error.ResetNeeded):
            env.render()


def test_channels_and_actions_have_names_and_keys(make_single):
    env = make_single()
    channels = env.metadata["channel_names"]
    actions = env.metadata["action_names"]
    space = env.action_space
    assert len(set(channels)) == len(channels) == env.reset()[0].size
    assert len(set(actions)) == len(actions) == (space.nvec.prod() if space.shape else space.n)
    keys = env.unwrapped.get_keys_to_action()
    assert keys.keys() == env.metadata["keys"].keys()
    assert all(len(key) == 1 and action in space for key, action in keys.items())
    assert space.shape or set(keys.values()) == set(range(space.n))


def test_frames_follow_the_episode_without_changing_it(make_single, make_vector):
    env = make_single(render_mode="rgb_array")
    unrendered_env = make_single()
    vector_env = make_vector(2, render_mode="rgb_array")
    observation, _ = env.reset(seed=0)
    unrendered_env.reset(seed=0)
    vector_env.reset(seed=0)
    frames = [env.render()]
    policy = reference_policy(env)
    assert_equivalent(vector_env.render()[0], frames[0])
    for _ in range(12):
        action = policy(observation)
        result = env.step(action)
        assert_equivalent(result, unrendered_env.step(action))
        frames.append(env.render())
        observation = result[0]
        if result[2]:
            break
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {((352, 640, 3), "uint8")}
    assert not all(np.array_equal(frames[0], frame) for frame in frames)


def test_the_threshold_is_between_the_random_and_the_reference_return(make_single, evaluate_mean_return):
    env = make_single()
    env.action_space.seed(0)
    random_return = evaluate_mean_return(env, 30, lambda env: lambda _: env.action_space.sample())
    assert random_return < env.spec.reward_threshold < evaluate_mean_return(env, 30)


def test_the_docstring_has_the_common_sections(make_single):
    headings = [line.strip() for line in make_single().unwrapped.task.__doc__.splitlines() if "## " in line]
    assert headings == [
        f"## {name}" for name in ("Actions", "Observation", "Reward", "Start", "End", "Arguments")
    ]
