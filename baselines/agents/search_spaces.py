"""The hyperparameters that `tune` varies for each baseline, and their ranges."""

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

type SearchSpace = dict[str, BaseDistribution]


def _define_choices(*choices: float) -> BaseDistribution:
    return CategoricalDistribution(choices)


def _define_log_range(low: float, high: float) -> BaseDistribution:
    return FloatDistribution(low, high, log=True)


_NETWORK: SearchSpace = {
    "learning_rate": _define_log_range(1e-4, 1e-2),
    "gamma": _define_choices(0.0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995),
    "width": _define_choices(64, 128, 256),
    "normalize": _define_choices(False, True),
}
_ON_POLICY = _NETWORK | {
    "n_envs": _define_choices(4, 8, 16),
    "gae_lambda": _define_choices(0.5, 0.8, 0.9, 0.95, 1.0),
    "ent_coef": _define_log_range(1e-4, 0.1),
    "relu": _define_choices(False, True),
    "sample": _define_choices(False, True),
}
_PPO = _ON_POLICY | {
    "n_steps": _define_choices(16, 32, 64, 128, 256),
    "batch_size": _define_choices(64, 128, 256),
    "n_epochs": _define_choices(4, 10, 20),
    "clip_range": _define_choices(0.1, 0.2, 0.3, 0.4),
}
_OFF_POLICY = _NETWORK | {
    "batch_size": _define_choices(64, 128, 256),
    "learning_starts": _define_choices(100, 1_000),
}
_HISTORY_CHOICES = _define_choices(1, 2, 5)

SEARCH_SPACES: dict[str, SearchSpace] = {
    "ppo": _PPO,
    "ppo-stack": _PPO | {"history": _define_choices(2, 3, 5, 8, 16)},
    "ppo-lstm": _PPO | {"lstm_hidden_size": _define_choices(32, 64, 128)},
    "ppo-mask": _PPO,
    "a2c": _ON_POLICY | {"n_steps": _define_choices(5, 8, 16, 32), "history": _HISTORY_CHOICES},
    "dqn": _OFF_POLICY
    | {
        "history": _HISTORY_CHOICES,
        "train_freq": _define_choices(4, 8, 16),
        "gradient_steps": _define_choices(1, 2, 4),
        "target_update_interval": _define_choices(10, 100, 250, 1_000),
        "exploration_steps": _define_choices(1_000, 4_000, 16_000, 64_000),
        "exploration_final_eps": _define_log_range(0.01, 0.2),
    },
    "sac": _OFF_POLICY | {"gradient_steps": _define_choices(1, 2, 4), "tau": _define_log_range(0.002, 0.05)},
    "rmax": {
        "visits": _define_choices(1, 2, 4, 8, 16, 32, 64),
        "gamma": _define_choices(0.8, 0.9, 0.95, 0.99),
    },
}
