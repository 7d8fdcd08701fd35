"""Stable-Baselines3's habits work."""

import gymnasium as gym
import numpy as np
import pytest

from predictive_agent import PredictiveAgent

callbacks = pytest.importorskip("stable_baselines3.common.callbacks")
make_vec_env = pytest.importorskip("stable_baselines3.common.env_util").make_vec_env


def test_step_count_may_be_named_total_timesteps_and_be_a_float(make_corridor):
    assert PredictiveAgent(make_corridor()).learn(total_timesteps=1e1).learn(2e1).steps == 30
    with pytest.raises(ValueError, match="total_timesteps must be an integer .* not 2.5"):
        PredictiveAgent(make_corridor()).learn(total_timesteps=2.5)
    with pytest.raises(TypeError, match="one of steps and total_timesteps"):
        PredictiveAgent(make_corridor()).learn()


def test_vec_env_gives_only_real_transitions(make_corridor, evaluate_mean_return):
    agent = PredictiveAgent(make_vec_env(make_corridor, n_envs=3), seed=0).learn(600)
    rows = agent.learner.buffer.get_rows()
    batch = rows.get_batch(rows.find_transitions())
    positions, next_positions = rows.values[batch.rows, 0], rows.values[batch.next_rows, 0]
    assert np.array_equal(next_positions, np.maximum(positions + np.where(batch.actions == 1, 1, -1), 0))
    assert np.array_equal(batch.terminated, next_positions == 5)
    assert evaluate_mean_return(agent, make_corridor()) == 1


@pytest.mark.parametrize("env_count", [None, 2])
def test_eval_and_checkpoint_callbacks_save_agents(env_count, make_corridor, evaluate_mean_return, tmp_path):
    env = make_vec_env(make_corridor, env_count) if env_count else make_corridor()
    evaluation = callbacks.EvalCallback(
        make_vec_env(make_corridor),
        best_model_save_path=tmp_path,
        log_path=tmp_path,
        eval_freq=100,
        verbose=0,
    )
    checkpoints = callbacks.CheckpointCallback(200 // (env_count or 1), tmp_path)
    PredictiveAgent(env, seed=0).learn(total_timesteps=400, callback=[evaluation, checkpoints])
    assert evaluation.best_mean_reward == 1
    assert evaluate_mean_return(PredictiveAgent.load(tmp_path / "best_model"), make_corridor()) == 1
    assert [PredictiveAgent.load(tmp_path / f"rl_model_{n}_steps").steps for n in (200, 400)] == [200, 400]


def test_callback_stops_training(make_corridor):
    agent = PredictiveAgent(make_corridor(), seed=0).learn(1_000, callbacks.StopTrainingOnMaxEpisodes(3))
    assert len(agent.episode_returns) == 3
    assert agent.episode_end_steps[-1] == agent.steps


@pytest.mark.parametrize(
    ("keyword", "hint"), [("gamma", "Use discount="), ("tree", "Use trees="), ("verbose", "hope")]
)
def test_unknown_keyword_is_answered_with_ours(keyword, hint, make_corridor):
    with pytest.raises(TypeError, match=f"{keyword}= is not a setting.*{hint}"):
        PredictiveAgent(make_corridor(), **{keyword: 1})


def test_callback_gets_the_infos_of_a_gymnasium_vector_environment():
    env = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("CartPole-v1", 2, "sync"))
    returns = []

    def record_returns(variables, _):
        returns.extend(info["episode"]["r"] for info in variables["infos"] if "episode" in info)
        return True

    agent = PredictiveAgent(env, seed=0)
    agent.learn(100, [callbacks.ConvertCallback(record_returns), callbacks.LogEveryNTimesteps(50)])
    assert returns == agent.episode_returns.tolist() != []


def test_only_false_stops_a_function_callback(make_corridor):
    agent = PredictiveAgent(make_corridor())
    assert agent.learn(9, callback=lambda *_: 0.0, reset_num_timesteps=False).steps == 9


def test_policy_name_is_refused(make_corridor):
    with pytest.raises(TypeError, match="first argument is the environment"):
        PredictiveAgent("MlpPolicy", make_corridor())
