"""The agent's settings. One default serves every task."""

from dataclasses import Field, dataclass, field, fields, replace
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

MIN_CAPACITY, MAX_CAPACITY = 256, 100_000_000
STABLE_BASELINES_NAMES = {
    "gamma": "discount",
    "buffer_size": "capacity",
    "ent_coef": "hope",
    "exploration_fraction": "hope",
    "train_freq": "review",
}


def _declare_field(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """Each is a keyword of `PredictiveAgent`."""

    discount: float = _declare_field(0.99, 0, 0.9999)
    """The discount factor, gamma. Higher sees later rewards, and takes longer to converge."""

    capacity: int = _declare_field(1_000_000, MIN_CAPACITY, MAX_CAPACITY)
    """Rows in the replay buffer. More keeps older transitions, and takes more memory."""

    history: int = _declare_field(12, 0, 64)
    """The maximum lag of a feature. More finds longer delays, and slows each refit."""

    lookahead: int = _declare_field(200_000, 0, 5_000_000)
    """The maximum number of planner states. More covers larger tasks; 0 turns planning off."""

    hope: float = _declare_field(1.0, 0, 1_000)
    """The exploration scale, which multiplies every bonus. More explores longer."""

    doubt: float = _declare_field(1.0, 0, 1_000)
    """The uncertainty penalty, on model predictions and on rarely tried actions. More is more conservative."""

    trees: int = _declare_field(16, 1, 256)
    """Trees in the fitted Q forest. More smooths noisy inputs, and costs time in proportion."""

    review: float = _declare_field(0.15, 0.001, 10)
    """The buffer's relative growth between refits. Less learns from new rows sooner, and costs time."""

    frozen: float = _declare_field(0.25, 0, 0.5)
    """The fraction of a full buffer that is exempt from eviction. More keeps old skills, and fewer new rows."""

    twins: bool = False
    """Evict duplicate fragments first. Rare events then stay longer, and so seem more frequent."""

    opponent: bool = False
    """Plan with minimax backups. That is safe against an opponent, and too conservative otherwise."""

    own_weight: float = _declare_field(1.0, 0, 1)
    """Diary agent only: the action column's weight in a match. More follows sequences, and risks cycles."""

    latest: bool = False
    """Diary agent only: predict from the latest best match alone. It follows sequences, and noise too."""

    periodic: bool = False
    """Diary agent only: Q assumes that the rewards from the latest match until now repeat for ever."""

    def override(self, **settings: Any) -> Settings:
        """Return a copy with these fields changed. An unknown keyword gets an error that lists the known ones."""
        names = [setting.name for setting in fields(self)]
        for name in settings:
            if name not in names:
                counterpart = STABLE_BASELINES_NAMES.get(name) or next(
                    iter(get_close_matches(name, names, 1)), None
                )
                hint = f" Use {counterpart}=." if counterpart else ""
                raise TypeError(
                    f"{name}= is not a setting of the agent.{hint} The settings are {', '.join(names)}."
                )
        return replace(self, **settings)

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, _check_setting(setting, getattr(self, setting.name)))


def _check_setting(setting: Field[Any], value: Any) -> bool | int | float:
    """Return `value` as the declared type of `setting`."""
    if setting.type is bool:
        if value not in (False, True):
            raise TypeError(f"{setting.name} must be True or False, not {value!r}")
        return bool(value)
    is_integer = setting.type is int
    if isinstance(value, bool) or not isinstance(value, Integral if is_integer else Real):
        raise TypeError(f"{setting.name} must be {'an integer' if is_integer else 'a number'}, not {value!r}")
    low, high = setting.metadata["range"]
    if not low <= value <= high:
        raise ValueError(f"{setting.name} must be between {low} and {high}, not {value}")
    return int(float(value)) if is_integer else float(value)
