import string

import numpy as np
import pytest

ALPHABET = " " + string.ascii_lowercase


def simulate_reference_episode(word, actions, is_sparse_reward):
    """Return the observations, the rewards and `is_success` for `actions`, one on each step of both turns."""
    reply = actions[len(word) :]
    observations = [[letter, 0, 0] for letter in word] + [[symbol, symbol, 1] for symbol in [0, *reply]]
    reply_rewards = [(a == b) / len(word) for a, b in zip(word, reply, strict=True)]
    if is_sparse_reward:
        reply_rewards = [0] * (len(word) - 1) + [reply == word]
    return observations, [0] * len(word) + reply_rewards, reply == word


def get_vocabulary(env):
    return env.unwrapped.task.words


def measure_action_to_symbol(env, seed):
    symbols = []
    for action in range(27):
        env.reset(seed=seed)
        symbols.append([env.step(action)[0][1] for _ in range(5)][-1])
    return symbols


@pytest.mark.parametrize("reward", ["letter", "word"])
def test_the_kernel_matches_the_reference_implementation(make_env, reward):
    env = make_env("TextParrot", words=["ab", "b", "bab"], reward=reward)
    rng = np.random.default_rng(0)
    words_by_length = {1: [2], 2: [1, 2], 3: [2, 1, 2]}
    success_count = 0
    for episode in range(200):
        observations = [env.reset(seed=episode)[0].tolist()]
        rewards = []
        actions = []
        terminated = False
        while not terminated:
            actions.append(int(rng.integers(3)))
            observation, step_reward, terminated, truncated, info = env.step(actions[-1])
            observations.append(observation.tolist())
            rewards.append(step_reward)
            assert not truncated
        expected = simulate_reference_episode(words_by_length[len(actions) // 2], actions, reward == "word")
        assert (observations, rewards, info["is_success"]) == expected
        success_count += info["is_success"]
    assert success_count > 10


def test_the_splits_are_large_and_disjoint_with_equal_spaces(make_env):
    train, test = make_env("TextParrot"), make_env("TextParrot", split="test")
    assert len(get_vocabulary(train)) >= 300 and len(get_vocabulary(test)) >= 100
    assert not set(get_vocabulary(train)) & set(get_vocabulary(test))
    assert set("".join(get_vocabulary(train))) == set(string.ascii_lowercase)
    assert train.observation_space == test.observation_space
    assert train.action_space.n == test.action_space.n == 27


@pytest.mark.parametrize("length", range(2, 7))
def test_the_teacher_says_every_word_of_the_split_and_no_other(make_env, length):
    env = make_env("TextParrot", split="test", length=length)
    teacher_words = set()
    env.reset(seed=0)
    for _ in range(1_500):
        observations = [env.reset()[0], *(env.step(0)[0] for _ in range(length - 1))]
        teacher_words.add("".join(ALPHABET[observation[0]] for observation in observations))
    assert teacher_words == set(get_vocabulary(env))


def test_only_rule_seed_determines_the_babble_permutation(make_env):
    action_to_symbol = measure_action_to_symbol(make_env("TextParrotBabble"), seed=0)
    assert (
        action_to_symbol[0] == 0
        and sorted(action_to_symbol) == list(range(27))
        and action_to_symbol != list(range(27))
    )
    assert action_to_symbol == measure_action_to_symbol(make_env("TextParrotBabble", split="test"), seed=1)
    assert action_to_symbol != measure_action_to_symbol(make_env("TextParrotBabble", rule_seed=1), seed=0)


def test_the_delayed_task_has_every_word_length_and_pause(make_env):
    env = make_env("TextParrotDelayed")
    lengths_and_pauses = set()
    for seed in range(1_500):
        observations = [env.reset(seed=seed)[0]]
        rewards = []
        terminated = False
        while not terminated:
            observation, reward, terminated, *_ = env.step(5)
            observations.append(observation)
            rewards.append(reward)
        outer, _, turns = np.transpose(observations).tolist()
        length, pause = turns.count(0), turns.count(2)
        assert turns == [0] * length + [2] * pause + [1] * (length + 1)
        assert outer[length:] == [0] * (pause + 1) + [5] * length
        assert rewards == [0] * (length + pause) + [(letter == 5) / length for letter in outer[:length]]
        lengths_and_pauses.add((length, pause))
    assert lengths_and_pauses == {(length, pause) for length in range(2, 7) for pause in range(4)}


@pytest.mark.parametrize("lag", range(2, 10))
def test_no_fixed_lag_solves_the_delayed_task(make_env, evaluate_mean_return, lag):
    def create_echo_policy(env):
        symbols = [0] * lag

        def select_action(observation):
            symbols.append(observation[0])
            return symbols[-1 - lag]

        return select_action

    assert evaluate_mean_return(make_env("TextParrotDelayed"), 200, create_echo_policy) < 0.4


def test_text_rendering_shows_both_turns(make_env):
    env = make_env("TextParrot", words=["cab"], render_mode="ansi")
    env.reset()
    assert env.render() == "teacher: c\nparrot:  \n"
    for action in (1, 1, 1, 3, 0):
        env.step(action)
    assert env.render() == "teacher: cab\nparrot:  c·\n"


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"split": "dev"}, "split must be one of"),
        ({"reward": "none"}, "reward must be one of"),
        ({"length": 9}, r"lengths in the list are \[2, 3, 4, 5, 6\]"),
        ({"words": ["", " "]}, "words is empty"),
        ({"words": [1]}, "must hold strings"),
        ({"words": "hello"}, "hello is not a file"),
        ({"words": ["a" * 33]}, "more than 32 letters"),
        ({"words": ["cat"], "split": "test"}, "needs at least 4 words"),
        ({"rule_seed": -1}, "rule_seed must be"),
    ],
)
def test_invalid_arguments_are_named(make_env, kwargs, message):
    with pytest.raises(ValueError, match=message):
        make_env("TextParrot", **kwargs)
