"""The baselines' hyperparameters before any search: defaults for each agent, and presets for some tasks."""

from predictive_agent.baselines.agents.interface import Hyperparameters
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.tasks import BenchmarkSpec

# docs/comparing.md defines the names that are not Stable-Baselines3's arguments.
# These configure the wrappers around an algorithm, and are not passed to it.
WRAPPER_SETTINGS = {
    "history": 1,
    "one_hot": True,
    "normalize": False,
    "normalize_reward": False,
    "n_envs": 1,
    "sample": False,
}
_NETWORK = WRAPPER_SETTINGS | {"width": 64, "layers": 2, "relu": False, "anneal_steps": 0, "gamma": 0.99}
_NORMALIZED = {"normalize": True, "normalize_reward": True}
_ON_POLICY = _NETWORK | _NORMALIZED | dict(n_envs=8, ent_coef=0.0, vf_coef=0.5, max_grad_norm=0.5)
_ON_POLICY |= dict(ortho_init=True, use_sde=False, sde_sample_freq=-1, log_std_init=0.0)
_OFF_POLICY = _NETWORK | dict(relu=True, width=256, buffer_size=100_000, gradient_steps=1)
_PPO = _ON_POLICY | dict(n_steps=64, batch_size=128, n_epochs=10, learning_rate=1e-3)
_PPO |= dict(gae_lambda=0.95, clip_range=0.2)
_SMALL_LSTM = dict(layers=1, relu=True, ortho_init=False, lstm_hidden_size=64)
_CONTINUOUS_ONLY = ("use_sde", "sde_sample_freq", "log_std_init")
STACKED_FRAMES = 5

# fmt: off
DEFAULT_SETTINGS: dict[str, Hyperparameters] = {
    "ppo": _PPO,
    "ppo-stack": _PPO | dict(history=STACKED_FRAMES),
    "ppo-lstm": _PPO | _SMALL_LSTM,
    "ppo-mask": {name: value for name, value in _PPO.items() if name not in _CONTINUOUS_ONLY},
    "a2c": _ON_POLICY | dict(n_steps=5, learning_rate=7e-4, gae_lambda=1.0, normalize_advantage=False),
    "dqn": _OFF_POLICY | dict(
        learning_rate=6.3e-4, batch_size=128, learning_starts=100, train_freq=4, target_update_interval=250,
        exploration_steps=12_000, exploration_final_eps=0.05,
    ),
    "sac": _OFF_POLICY | dict(
        learning_rate=3e-4, batch_size=256, learning_starts=100, train_freq=1, tau=0.005,
    ),
    "rmax": dict(visits=1, max_reward=1.0, gamma=0.99),
}

_LARGE_BATCH = dict(n_envs=16, batch_size=256, n_epochs=5, learning_rate=2e-3)
_PPO_TRIAL_SETTINGS: dict[str, Hyperparameters] = {  # the best of 3 to 6 trials, with seed 100
    "PickAndBasket-v0": _LARGE_BATCH | dict(one_hot=False, sample=True, gamma=0.95, ent_coef=0.01),
    "Pursuit-v0": _LARGE_BATCH | dict(history=2, gamma=0.8, gae_lambda=0.8, ent_coef=0.02),
    # The target action is the observation of four steps earlier, and its reward is immediate.
    "TextParrot-v0": _LARGE_BATCH | dict(
        history=5, normalize=False, learning_rate=3e-3, gamma=0.0, ent_coef=0.01,
    ),
    # The trial with three frames learned more slowly than those with one.
    "FoveaShapes-v0": _LARGE_BATCH | dict(width=128, sample=True, gamma=0.9, gae_lambda=0.8, ent_coef=0.05),
}

# The values that RL Baselines3 Zoo 2.9.0a2 publishes, with Stable-Baselines3's defaults where it gives none.
_UNNORMALIZED = {"normalize": False, "normalize_reward": False}
_ZOO_PPO = dict(n_envs=16, batch_size=64, learning_rate=3e-4)
_ZOO_CART_POLE = dict(n_steps=32, batch_size=256, gae_lambda=0.8, gamma=0.98, n_epochs=20)
_ZOO_CART_POLE |= dict(anneal_steps=100_000)
_ZOO_MINIGRID = dict(n_steps=128, batch_size=64, learning_rate=2.5e-4)
_ZOO_SETTINGS: dict[tuple[str, str], Hyperparameters] = {
    ("ppo", "CartPole-v1"): _UNNORMALIZED | _ZOO_CART_POLE,
    ("ppo", "MountainCar-v0"): _ZOO_PPO | dict(n_steps=16, gae_lambda=0.98, n_epochs=4),
    ("ppo", "Acrobot-v1"): _ZOO_PPO | dict(n_steps=256, gae_lambda=0.94, n_epochs=4),
    ("ppo", "Pendulum-v1"): _UNNORMALIZED | dict(
        n_envs=4, n_steps=1_024, batch_size=64, gamma=0.9, use_sde=True, sde_sample_freq=4,
    ),
    ("ppo", "MiniGrid-Empty-Random-5x5-v0"): _ZOO_MINIGRID,
    ("ppo", "MiniGrid-DoorKey-5x5-v0"): _ZOO_MINIGRID,
    ("ppo-lstm", "popgym-PositionOnlyCartPoleEasy-v0"): _ZOO_CART_POLE,  # the Zoo's CartPoleNoVel-v1
    ("a2c", "CartPole-v1"): _UNNORMALIZED,
    ("a2c", "MountainCar-v0"): dict(n_envs=16),
    ("a2c", "Acrobot-v1"): dict(n_envs=16),
    ("a2c", "Pendulum-v1"): dict(
        n_steps=8, gae_lambda=0.9, vf_coef=0.4, gamma=0.9, anneal_steps=1_000_000, use_sde=True,
        log_std_init=-2.0, ortho_init=False,
    ),
    ("dqn", "CartPole-v1"): dict(
        learning_rate=2.3e-3, batch_size=64, learning_starts=1_000, target_update_interval=10, train_freq=256,
        gradient_steps=128, exploration_steps=8_000, exploration_final_eps=0.04,
    ),
    ("dqn", "MountainCar-v0"): dict(
        learning_rate=4e-3, buffer_size=10_000, learning_starts=1_000, gamma=0.98, target_update_interval=600,
        train_freq=16, gradient_steps=8, exploration_steps=24_000, exploration_final_eps=0.07,
    ),
    ("dqn", "Acrobot-v1"): dict(
        buffer_size=50_000, learning_starts=0, gradient_steps=-1, exploration_final_eps=0.1,
    ),
    ("sac", "Pendulum-v1"): dict(learning_rate=1e-3, buffer_size=1_000_000),
}
# fmt: on

_RULE_BASED_SETTINGS: dict[tuple[str, str], Hyperparameters] = {
    # The reward for each answer is immediate.
    ("ppo-stack", "popgym-RepeatPreviousEasy-v0"): dict(gamma=0.0, n_steps=32, learning_rate=3e-3),
    ("ppo-stack", "popgym-RepeatFirstEasy-v0"): dict(history=2, gamma=0.8, n_steps=32, ent_coef=0.01),
    ("rmax", "Taxi-v4"): dict(max_reward=20.0),
    ("rmax", "FrozenLake-v1"): dict(visits=32),  # its transitions are stochastic
}
# Without normalised inputs, five trials of 65,536 steps learned nothing.
_TAXI_DQN = dict(normalize=True, width=64, gamma=0.9, learning_rate=1e-3, exploration_steps=30_000)


def get_preset(agent_name: str, task: BenchmarkSpec) -> tuple[Hyperparameters, str]:
    """Return a baseline's settings for `task`, and the description of their origin that reports show."""
    defaults = DEFAULT_SETTINGS[agent_name]
    key = (agent_name, task.name)
    has_ppo_trials = task.name in _PPO_TRIAL_SETTINGS
    if key in _ZOO_SETTINGS:
        return defaults | _ZOO_SETTINGS[key], "RL Baselines3 Zoo"
    if key in _RULE_BASED_SETTINGS:
        return defaults | _RULE_BASED_SETTINGS[key], "the task's rules"
    if key == ("dqn", "Taxi-v4"):
        return defaults | _TAXI_DQN, "7 trials"
    if agent_name == "ppo" and has_ppo_trials:
        return defaults | _PPO_TRIAL_SETTINGS[task.name], "3 to 6 trials"
    if agent_name in ("ppo-stack", "ppo-lstm") and (has_ppo_trials or ("ppo", task.name) in _ZOO_SETTINGS):
        ppo_settings, _ = get_preset("ppo", task)
        memory = dict(history=STACKED_FRAMES) if agent_name == "ppo-stack" else _SMALL_LSTM | dict(history=1)
        return ppo_settings | memory, "those of ppo"
    if agent_name == "ppo-mask" and (has_ppo_trials or ("ppo", task.name) in _ZOO_SETTINGS):
        ppo_settings, _ = get_preset("ppo", task)
        return {name: ppo_settings[name] for name in defaults}, "those of ppo"
    if agent_name in ("dqn", "a2c") and has_ppo_trials:
        ppo_settings, _ = get_preset("ppo", task)
        shared_settings = {name: ppo_settings[name] for name in ("history", "one_hot", "normalize", "gamma")}
        return defaults | shared_settings, "the inputs and discount of ppo"
    return dict(defaults), "defaults"


def apply_overrides(
    agent_name: str, settings: Hyperparameters, overrides: Hyperparameters
) -> Hyperparameters:
    """Return a copy of `settings` with `overrides`, each of which must have a known name and that setting's type."""
    updated_settings = dict(settings)
    for name, value in overrides.items():
        if name not in settings:
            raise UsageError(f"{agent_name} has no setting {name!r}. It has {', '.join(settings) or 'none'}.")
        expected_type = type(settings[name])
        is_int_for_float = type(value) is int and expected_type is float
        if type(value) is not expected_type and not is_int_for_float:
            raise UsageError(
                f"{name} of {agent_name} must be a value like {settings[name]!r}, not {value!r}."
            )
        if name in ("history", "n_envs", "width", "visits") and value < 1:
            raise UsageError(f"{name} of {agent_name} must be at least 1, not {value}.")
        if name == "gamma" and not 0 <= value <= 1:
            raise UsageError(f"gamma of {agent_name} must be from 0 to 1, not {value}.")
        updated_settings[name] = expected_type(value)
    return updated_settings
