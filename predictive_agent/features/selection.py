"""One step of forward selection: add the candidate that best explains the errors of the current trees."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.repeats import find_previous_occurrences
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.config import Config
from predictive_agent.features.candidates import include_features
from predictive_agent.features.extraction import get_feature_keys, hash_states, read_states
from predictive_agent.features.scoring import (
    CandidateFeatures,
    compute_continuous_gains,
    compute_discrete_gains,
    compute_label_code_length,
    encode_bytes,
)
from predictive_agent.regression.model_tree import ModelTree, TreeTrainingSpec


class FittedTarget(NamedTuple):
    spec: TreeTrainingSpec
    tree: ModelTree
    variance: float  # of the target, before any polynomial or tree


class FeatureScorer:
    """Scores candidates on the transitions `scored_rows` of `batch`, against trees that were grown on `batch`.

    In the methods, `is_selected` marks the candidates that the trees were grown on. `action_inputs`, of shape
    (batch.size, column_count), holds the action's components and its predicted effects.
    """

    def __init__(
        self,
        rows: BufferView,
        batch: TransitionBatch,
        scored_rows: IntArray,
        candidates: RecordArray,
        config: Config,
    ) -> None:
        self._rows = rows
        self._batch = batch.select(scored_rows)
        self._scored_rows = scored_rows
        self._candidates = candidates
        self._config = config
        states = read_states(rows, self._batch.rows, candidates)
        self._codes = encode_bytes(candidates, states, config.scoring.quantile_count)
        self._depths = np.abs(candidates["lag"])
        selection = config.selection
        action_weights = np.maximum(
            selection.action_lag_weight ** candidates["lag"], selection.min_action_weight
        )
        self._weights = np.where(candidates["channel"] == rows.channel_count, action_weights, 1)

    def select_for_reward(
        self, target: FittedTarget, action_inputs: FloatArray, is_selected: BoolArray
    ) -> BoolArray | None:
        """Return a larger selection that explains more of the reward, or None."""
        config = self._config.selection
        max_feature_count = self._config.model.max_low_dimensional_count
        candidates = self._candidates
        state_count = self._count_states(is_selected)
        is_small = state_count < min(self._batch.size / config.rows_per_small_state, config.small_state_count)
        leaf_fraction = config.min_reward_leaf_fraction if is_small else 0.0
        gains = self._compute_gains([target], action_inputs, is_selected, leaf_fraction)[0]
        scores = gains * self._weights - self._depths
        min_score = 0.0
        if target.spec.is_discrete:
            min_score = config.min_reward_entropy_fraction * compute_label_code_length(
                target.spec.targets[self._scored_rows]
            )
        if np.count_nonzero(candidates["lag"][is_selected] == 0) > max_feature_count:
            # Among many channels one always gains a little by chance, and it brings all its smaller lags.
            scores = scores / (1 + self._depths)
            min_score = config.high_dimensional_factor * min_score
        if is_small:
            for index in np.flatnonzero(scores >= config.min_gain).tolist():
                added_state_count = self._count_states(self._include(is_selected, index)) - state_count
                if added_state_count >= config.states_per_nat * gains[index]:
                    scores[index] = 0
        best_score = scores.max()
        if best_score < max(config.min_gain, min_score):
            return None
        channel, lag = candidates[["channel", "lag"]][scores.argmax()].tolist()
        if lag > 0:
            is_useful = scores >= max(config.min_gain, config.min_deeper_lag_fraction * best_score)
            lag = candidates["lag"][is_useful & (candidates["channel"] == channel)].max()
        extended = include_features(candidates, is_selected, [(channel, lag)])
        # A state that becomes high-dimensional loses copies and difference splits, which only a large gain outweighs.
        becomes_high_dimensional = is_selected.sum() <= max_feature_count < extended.sum()
        if becomes_high_dimensional and best_score < config.high_dimensional_factor * min_score:
            return None
        return extended

    def select_for_dynamics(
        self, targets: list[FittedTarget], action_inputs: FloatArray, is_selected: BoolArray
    ) -> BoolArray | None:
        """Return a larger selection that explains more of `targets`, by more nats than it adds states; or None."""
        config = self._config.selection
        is_discrete = self._candidates["is_discrete"][is_selected].all()
        leaf_fraction = (
            config.min_discrete_leaf_fraction if is_discrete else config.min_continuous_leaf_fraction
        )
        target_gains = self._compute_gains(targets, action_inputs, is_selected, leaf_fraction)
        gains = target_gains.max(axis=0, initial=0)
        scores = gains * self._weights * config.lag_decay**self._depths - self._depths
        for index in np.argsort(-scores)[: config.shortlist_size]:
            if scores[index] < config.min_gain or not gains[index]:
                break
            extended = self._include(is_selected, index)
            if not targets[target_gains[:, index].argmax()].spec.is_discrete:
                return extended
            if self._count_states(extended) - self._count_states(is_selected) < gains[index]:
                return extended
        return None

    def _compute_gains(
        self,
        targets: list[FittedTarget],
        action_inputs: FloatArray,
        is_selected: BoolArray,
        min_leaf_fraction: float,
    ) -> FloatArray:
        """Return an array of shape (target_count, candidate_count), which is zero for selected candidates."""
        batch = self._batch
        action_columns = action_inputs[self._scored_rows, : self._config.selection.max_action_column_count]
        repeats = find_previous_occurrences(
            hash_states(self._rows, batch.rows, self._candidates[is_selected]) + batch.actions
        )
        episodes = self._rows.metadata["episode"][batch.rows]
        unselected = CandidateFeatures(
            codes=self._codes[~is_selected],
            lags=self._candidates["lag"][~is_selected],
            actions=batch.actions,
            action_columns=np.ascontiguousarray(action_columns.T.astype(np.int32), np.uint8),
            previous_repeats=repeats,
            other_episode_repeats=np.where(episodes[repeats] != episodes, repeats, -1),
            min_leaf_fraction=min_leaf_fraction,
        )
        config = self._config.scoring
        gains = np.zeros((len(targets), len(is_selected)))
        for target_gains, (spec, tree, variance) in zip(gains, targets, strict=True):
            if spec.is_discrete:
                target_gains[~is_selected] = compute_discrete_gains(
                    unselected, self._scored_rows, tree, config
                )
            else:
                target_gains[~is_selected] = compute_continuous_gains(
                    unselected.codes, self._scored_rows, tree, variance, config
                )
        return gains

    def _include(self, is_selected: BoolArray, index: int) -> BoolArray:
        return include_features(
            self._candidates, is_selected, get_feature_keys(self._candidates[index : index + 1])
        )

    def _count_states(self, is_selected: BoolArray) -> int:
        bin_width = self._config.selection.state_bin_width
        return len(
            np.unique(hash_states(self._rows, self._batch.rows, self._candidates[is_selected], bin_width))
        )
