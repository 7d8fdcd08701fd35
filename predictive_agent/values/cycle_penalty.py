"""The cycle penalty: an action that has just led back to the current state without reward is assumed to do so for ever.

It protects against aliased states and against wrong predictions, which nothing corrects during evaluation.
"""

import numpy as np

from predictive_agent._utils.arrays import IntArray, RecordArray
from predictive_agent._utils.jit import DirectCall, jit
from predictive_agent.buffer.rows import ACTION_COLUMN, TIMESTEP_COLUMN, BufferView
from predictive_agent.features.extraction import read_state
from predictive_agent.interfaces import ActionValues, FitContext
from predictive_agent.models.dynamics import ModelWorkspace, TreeDynamicsModel, predict_reward
from predictive_agent.values.selection import get_mdp_parameters, get_train_cycle_window, is_recurrence_rare


class CyclePenalty:
    def __init__(self, context: FitContext) -> None:
        fit = context.model_fit
        self._model = fit.model
        self._workspace = fit.model.create_workspace()
        parameters = get_mdp_parameters(context)
        self._discount = parameters.discount
        self._max_reward = parameters.tolerance
        self._train_window = self._eval_window = get_train_cycle_window(context)
        if (
            fit.is_discrete
            and fit.diagnostics.stochasticity < context.config.diagnostics.deterministic_threshold
        ):
            self._eval_window = context.settings.history
        self._match_length = 1
        if not is_recurrence_rare(context):
            bits_per_state = np.log2(fit.diagnostics.unique_state_count + 1)
            self._match_length = int(np.ceil(context.config.aliasing.cycle_match_bits / bits_per_state))
        self._lengths = np.zeros(context.settings.history, np.int64)
        self._find_cycles = DirectCall(find_cycles)
        self._cap_cycle_values = DirectCall(cap_cycle_values)

    def apply(
        self, rows: BufferView, row: int, candidates: IntArray, explore: bool, out: ActionValues
    ) -> None:
        """Lower the values in `out` of the actions that began a cycle which ends at `row`."""
        window = self._train_window if explore else self._eval_window
        if not window:
            return
        count = self._find_cycles(self._model.features, rows, row, window, self._match_length, self._lengths)
        if count:
            limits = self._max_reward, self._discount
            self._cap_cycle_values(
                self._model, self._workspace, rows, row, self._lengths[:count], *limits, candidates, out
            )


@jit
def _match_rows(features: RecordArray, rows: BufferView, row: int, earlier_row: int, length: int) -> bool:
    """Return whether the sequences of `length` rows that end at the two rows agree in the features' channels."""
    for _ in range(length):
        if earlier_row < 0:
            return False
        for feature in features:
            if rows.values[earlier_row, feature.channel] != rows.values[row, feature.channel]:
                return False
        row = rows.metadata[row].previous_row
        earlier_row = (
            rows.metadata[earlier_row].previous_row if rows.values[earlier_row, TIMESTEP_COLUMN] else -1
        )
    return True


@jit
def find_cycles(
    features: RecordArray, rows: BufferView, row: int, window: int, match_length: int, lengths: IntArray
) -> int:
    """Fill `lengths` with the lags up to `window` at which the state at `row` occurred. Return their number."""
    count = 0
    has_left_state = False
    earlier_row = row
    for lag in range(1, 1 + min(window, int(rows.values[row, TIMESTEP_COLUMN]))):
        earlier_row = rows.metadata[earlier_row].previous_row
        if earlier_row < 0:
            break
        has_left_state |= not _match_rows(features, rows, row, earlier_row, 1)
        # An action without visible effect may still make hidden progress, so a self-loop gets the whole window.
        if (has_left_state or lag == window) and _match_rows(features, rows, row, earlier_row, match_length):
            lengths[count] = lag
            count += 1
    return count


@jit
def cap_cycle_values(
    model: TreeDynamicsModel,
    workspace: ModelWorkspace,
    rows: BufferView,
    row: int,
    lengths: IntArray,
    max_reward: float,
    discount: float,
    candidates: IntArray,
    out: ActionValues,
) -> None:
    """Cap the first action of each cycle whose mean reward is at most `max_reward`. `lengths` are ascending."""
    total_reward = 0.0  # predicted, since `predict` receives no rewards
    step_count = 0
    action = 0
    for length in lengths:
        while step_count < length:
            action = int(rows.values[row, ACTION_COLUMN])
            row = rows.metadata[row].previous_row
            read_state(rows, row, model.features, workspace.state)
            total_reward += predict_reward(model, workspace, action)
            step_count += 1
        mean_reward = total_reward / length
        if mean_reward > max_reward:
            continue
        cycle_value = mean_reward / (1 - discount)
        for index in range(candidates.size):
            if candidates[index] == action:
                out.q_values[index] = min(out.q_values[index], cycle_value)
                out.optimistic_q_values[index] = min(out.optimistic_q_values[index], cycle_value)
