import numpy as np
import pytest

ALPHABET = "·abcdefghijklmnopqrstuvwxyz"


def run_episode(env, seed, reply):
    """Return the three channels as text, the rewards and `is_success`. Out of its turn the parrot says "z"."""
    observations = [env.reset(seed=seed)[0]]
    rewards = []
    for letter in "z" * 7 + reply + "z" * 5:
        observation, reward, terminated, _, info = env.step(ALPHABET.index(letter))
        observations.append(observation)
        rewards.append(reward)
        if terminated:
            outer, inner, turns = np.transpose(observations)
            texts = ("".join(ALPHABET[symbol] for symbol in channel) for channel in (outer, inner))
            return *texts, "".join(map(str, turns)), rewards, info["is_success"]
    raise AssertionError("The episode did not end")


@pytest.mark.parametrize(("reward", "reply_rewards"), [("letter", [0.25] * 4), ("word", [0, 0, 0, 1])])
def test_repeating_the_correction_is_the_correct_reply(make_env, reward, reply_rewards):
    env = make_env("TextDialogue", reward=reward)
    dialogues = set()
    for seed in range(200):
        outer, *rest = run_episode(env, seed, "···q")
        phrase, reply = outer[:7], outer[12:16]
        assert outer == f"{phrase}····q{reply}·"
        assert rest == ["·" * 11 + "q·····", "0" * 7 + "1111" + "2" * 6, [0] * 16, False]
        expected = (f"{phrase}·{reply}", "·" * 8 + reply, "0" * 7 + "1" * 5, [0] * 7 + reply_rewards, True)
        assert run_episode(env, seed, reply) == expected
        dialogues.add((phrase, reply))
    assert len(dialogues) == len(dict(dialogues)) == len({reply for _, reply in dialogues}) == 24
    for word_slice in (slice(0, 3), slice(4, 7)):
        assert len({phrase[word_slice] for phrase, _ in dialogues}) <= 6


def test_text_rendering_shows_the_correction(make_env):
    env = make_env("TextDialogue", render_mode="ansi")
    outer = run_episode(env, 0, "qqqq")[0]
    assert env.render() == f"teacher: {outer[:7]}\nparrot:  qqqq\nteacher: {outer[12:16]}\n"
