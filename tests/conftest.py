"""Settings for every test, and the fixtures that several packages' tests share."""

import itertools
import os
import signal
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.buffer.replay_buffer import ReplayBuffer
from predictive_agent.config import Config, Settings
from predictive_agent.features.candidates import create_candidates
from predictive_agent.interfaces import FitContext
from predictive_agent.models.fitting import fit_dynamics_model
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder

# Tests run with no screen and no sound card.
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"
# A background job inherits an ignored SIGINT, so the tests that send it would never finish.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Corridor(gym.Env):
    """A chain of `length` positions. Reaching the last one gives a reward of 1, and terminates the episode.

    `encode_position` returns a position's observation. Actions for which `is_forward` is false go back.
    """

    def __init__(
        self,
        observation_space=None,
        encode_position=int,
        action_space=None,
        is_forward=lambda action: action == 1,
        length=6,
    ):
        self.observation_space = observation_space or spaces.Discrete(length)
        self.action_space = action_space or spaces.Discrete(3)
        self.encode_position = encode_position
        self.is_forward = is_forward
        self.length = length

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.position = int(self.np_random.integers(2))
        self.timestep = 0
        return self.encode_position(self.position), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.position = max(self.position + (1 if self.is_forward(action) else -1), 0)
        self.timestep += 1
        terminated = self.position == self.length - 1
        truncated = self.timestep == 3 * self.length
        return self.encode_position(self.position), float(terminated), terminated, truncated, {}


@pytest.fixture(scope="session")
def make_corridor():
    return Corridor


@pytest.fixture(scope="session")
def create_one_step_episode():
    """Return a function that builds a recorded episode of one terminal transition, for `remember`."""

    def create_episode(observation, action, reward):
        return {
            "observations": [observation, 0],
            "actions": [action],
            "rewards": [reward],
            "terminations": [True],
        }

    return create_episode


@pytest.fixture
def corridor_solution():
    """A recorded episode that crosses the default `Corridor`."""
    return {
        "observations": range(6),
        "actions": [1] * 5,
        "rewards": [0] * 4 + [1],
        "terminations": [0] * 4 + [1],
    }


@pytest.fixture(scope="session")
def evaluate_mean_return():
    """Return a function that gives the mean return of an agent's `predict` on fixed seeds."""

    def evaluate(agent, env, episode_count=10):
        total_reward = 0.0
        for episode in range(episode_count):
            observation, _ = env.reset(seed=10_000 + episode)
            state = None
            done = False
            while not done:
                action, state = agent.predict(observation, state)
                observation, reward, terminated, truncated, _ = env.step(action)
                total_reward += reward
                done = terminated or truncated
        return total_reward / episode_count

    return evaluate


@pytest.fixture(scope="session")
def buffers_equal():
    """Return a function that tells whether two agents' replay buffers hold the same rows."""

    def compare_buffers(first, second):
        pairs = zip(first.learner.buffer.get_rows(), second.learner.buffer.get_rows(), strict=True)
        return all(np.array_equal(*pair) for pair in pairs)

    return compare_buffers


@pytest.fixture(scope="session")
def record_random_policy():
    """Return a function that gives `row_count` buffer rows of a uniformly random policy."""

    def record_rows(env, row_count):
        encoder = ObservationEncoder(env.observation_space)
        discretizer = ActionDiscretizer(env.action_space)
        buffer = ReplayBuffer(encoder.channel_count, row_count)
        rng = np.random.default_rng(0)
        done = True
        while buffer.row_count < row_count:
            if done:
                row_id = buffer.append(encoder.encode(env.reset(seed=buffer.episode_count)[0]))
                done = False
                continue
            action = int(rng.integers(discretizer.action_count))
            observation, reward, terminated, truncated, _ = env.step(discretizer.get_action(action))
            row_id = buffer.append(encoder.encode(observation), row_id, action, reward, bool(terminated))
            done = terminated or truncated
        return buffer.get_rows()

    return record_rows


@pytest.fixture(scope="session")
def create_fit_context():
    """Return a function that fits the models to `rows` from `env`, as a refit does before the estimators."""

    def create_context(env, rows, config=None, **options):
        config = config or Config()
        settings = Settings(**options)
        is_categorical = ObservationEncoder(env.observation_space).is_categorical
        action_components = ActionDiscretizer(env.action_space).components
        candidates = create_candidates(rows, is_categorical, settings.history, config)
        model_fit = fit_dynamics_model(
            rows, rows.find_transitions(), candidates, action_components, settings.history, [], config
        )
        return FitContext(
            rows=rows,
            evicted_row_count=0,
            is_categorical=is_categorical,
            action_components=action_components,
            settings=settings,
            config=config,
            seed=0,
            model_fit=model_fit,
        )

    return create_context


@pytest.fixture(scope="session")
def sample_interleaved_episodes():
    """Return a function that gives random buffer rows from three environments, and each episode's row indices."""

    def sample_episodes(rng, row_count, channel_count, level_count, action_count):
        buffer = ReplayBuffer(channel_count, row_count)
        episodes = []
        active_episodes = {}
        for env_index in rng.integers(3, size=row_count).tolist():
            observation = rng.integers(level_count, size=channel_count).astype(float)
            episode = active_episodes.pop(env_index, None)
            if episode is None:
                episodes.append([buffer.append(observation)])
                active_episodes[env_index] = episodes[-1]
                continue
            terminated, truncated = (rng.random(2) < 0.05).tolist()
            action = int(rng.integers(action_count))
            episode.append(
                buffer.append(observation, episode[-1], action, np.float32(rng.normal()), terminated)
            )
            if not (terminated or truncated):
                active_episodes[env_index] = episode
        return buffer.get_rows(), episodes

    return sample_episodes


@pytest.fixture
def iterate_interrupted():
    """Yield `create_subject()` once for each line that the function runs, after Ctrl-C at that line of `run`."""

    def iterate(create_subject, run, qualified_name):
        run(create_subject())  # compiling is slow under a tracer
        for line_index in itertools.count():
            subject = create_subject()
            countdown = itertools.count(-line_index)

            def trace(frame, event, _, countdown=countdown):
                if frame.f_code.co_qualname != qualified_name:
                    return None
                if event == "line" and next(countdown) == 0:
                    signal.raise_signal(signal.SIGINT)
                return trace

            previous_tracer = sys.gettrace()
            sys.settrace(trace)
            try:
                run(subject)
            except KeyboardInterrupt:
                assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
            else:
                assert line_index > 0 >= next(countdown), "Ctrl-C was lost, or the function never ran"
                return
            finally:
                sys.settrace(previous_tracer)
            yield subject

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield iterate
    signal.signal(signal.SIGINT, previous_handler)
