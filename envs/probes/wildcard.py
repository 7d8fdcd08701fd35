"""`Wildcard`: a conjunction of a few channels among many noise channels. It probes feature selection."""

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task
from predictive_agent.envs.rendering import canvas

IGNORE, OBEY = range(2)
VALUE_COUNT = 256  # of each channel
MAX_NOISE_CHANNELS = 30
MAX_RELEVANT_CHANNELS = 2
MAX_CHANNELS = MAX_NOISE_CHANNELS + MAX_RELEVANT_CHANNELS
OBEY_VALUE_COUNT = 3  # a relevant channel has this many values that indicate OBEY, and as many that do not


def _build_cases(channels: list[int], values: IntArray) -> IntArray:
    """Return rows of the correct action, then the index and the value of each relevant channel.

    `values` has shape (len(channels), 2 * OBEY_VALUE_COUNT), with those that indicate OBEY first. The result has
    shape (case_count, 1 + 2 * len(channels)). OBEY cases are repeated until both actions are equally frequent.
    """
    cases = []
    for value_indices in np.ndindex(*[2 * OBEY_VALUE_COUNT] * len(channels)):
        pairs = np.column_stack([channels, values[range(len(channels)), value_indices]]).ravel()
        if max(value_indices) < OBEY_VALUE_COUNT:
            cases += [[OBEY, *pairs]] * (2 ** len(channels) - 1)
        else:
            cases.append([IGNORE, *pairs])
    return np.array(cases, np.uint8)


@rule
def _sample_case(state: Record, options: Record, cases: IntArray) -> None:
    state.case_index = chance.below(state, len(cases))
    for word in range((options.channel_count + 7) // 8):
        state.noise_words[word] = chance.sample_bits(state)


@rule
def _start(state: Record, options: Record, cases: IntArray) -> None:
    state.correct_count = 0
    _sample_case(state, options, cases)


@rule
def _advance(state: Record, options: Record, cases: IntArray, action: int) -> tuple[float, bool]:
    is_correct = action == cases[state.case_index, 0]
    state.correct_count += int(is_correct)
    _sample_case(state, options, cases)
    reward = 1.0 if is_correct else -1.0
    return reward, False


@rule
def _observe(state: Record, options: Record, cases: IntArray, out: IntArray) -> None:
    for channel in range(len(out)):
        word, byte = channel >> 3, channel & 7
        out[channel] = (state.noise_words[word] >> np.uint64(8 * byte)) & np.uint64(VALUE_COUNT - 1)
    for column in range(1, cases.shape[1], 2):
        out[cases[state.case_index, column]] = cases[state.case_index, column + 1]


class Wildcard(Task):
    """Obey only when two channels both indicate it. The others are irrelevant, and never repeat as a whole.

    Each relevant channel takes six values, of which three indicate "obey". Obeying is correct half of the
    time.

    ## Actions
    `Discrete(2)`: ignore, obey.

    ## Observation
    `MultiDiscrete` of ten channels with 256 values each. The relevant ones are at hidden indices, and the
    rest are uniformly random.

    ## Reward
    +1 for the correct action, and -1 for the wrong one.

    ## Start
    A random case. Every step samples another.

    ## End
    Truncated at 10 steps.

    ## Arguments
    - `noise_channels=8`: from 0 to 30.
    - `relevant_channels=2`: or 1.
    - `rule_seed=0`: determines the relevant channels and their values.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(
        case_index=np.int16,
        correct_count=np.int32,
        noise_words=(np.uint64, (MAX_CHANNELS // 8,)),  # one random byte for each channel
    )
    render_fps = 1
    action_names = ("ignore", "obey")

    def __init__(self, noise_channels: int = 8, relevant_channels: int = 2, rule_seed: int = 0) -> None:
        relevant_count = checks.check_integer(
            "relevant_channels", relevant_channels, 1, MAX_RELEVANT_CHANNELS
        )
        noise_count = checks.check_integer("noise_channels", noise_channels, 0, MAX_NOISE_CHANNELS)
        channel_count = relevant_count + noise_count
        rng = checks.create_rule_rng(rule_seed)
        channels = rng.choice(channel_count, relevant_count, replace=False).tolist()
        values = np.array([rng.choice(VALUE_COUNT, 2 * OBEY_VALUE_COUNT, replace=False) for _ in channels])
        # For each relevant channel's index, its values that indicate OBEY.
        self.obey_values = dict(zip(channels, values[:, :OBEY_VALUE_COUNT].tolist(), strict=True))
        self.table = _build_cases(channels, values)
        self.options = constants(channel_count=channel_count)
        self.channel_names = [f"channel {channel}" for channel in range(channel_count)]
        self.observation_space = spaces.MultiDiscrete([VALUE_COUNT] * channel_count)
        self.action_space = spaces.Discrete(2)
        self.keys = {" ": IGNORE, "o": OBEY}

    def reference(self, state: Record) -> Policy:
        def select_action(observation: Array) -> int:
            should_obey = all(observation[channel] in values for channel, values in self.obey_values.items())
            return OBEY if should_obey else IGNORE

        return select_action

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        column_count = int(np.ceil(np.sqrt(len(observation))))
        empty_row_count = column_count - np.ceil(len(observation) / column_count)
        panel = canvas.Panel(column_count + 0.4)
        for channel, value in enumerate(observation):
            row, column = divmod(channel, column_count)
            x, y = column + 0.7, row + 0.7 + empty_row_count / 2
            if channel in self.obey_values:
                panel.draw_square(x, y, 0.86, canvas.get_status_color(value in self.obey_values[channel]))
                panel.draw_text(x, y, str(value), 0.32, canvas.BACKGROUND)
            else:
                panel.draw_square(x, y, 0.86, canvas.DARK_GRAY)
                panel.draw_text(x, y, str(value), 0.32, canvas.GRAY)
        caption = f"right answers: {state.correct_count}"
        return canvas.Canvas(caption, panel, self.draw_observation(observation))
