"""Fitting the dynamics model's trees on one batch of transitions."""

import numpy as np

from predictive_agent._utils.arrays import Array, FloatArray, IntArray, RecordArray
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.config import Config, ModelConfig
from predictive_agent.features.extraction import read_states
from predictive_agent.features.selection import FittedTarget
from predictive_agent.models.dynamics import TreeDynamicsModel, assemble_model
from predictive_agent.models.layout import ACTION_INDEX_COLUMN, InputLayout, SplitCandidates
from predictive_agent.regression.model_tree import (
    EQUAL_SPLIT,
    LEAF,
    SPLIT_CANDIDATE_DTYPE,
    TIME_SPLIT,
    ZERO_COLUMN,
    ModelTree,
    TreeTrainingSpec,
)
from predictive_agent.regression.polynomial import fit_polynomial
from predictive_agent.regression.tree_grower import TreeGrower


def create_tree_spec(
    layout: InputLayout,
    targets: Array,
    base_columns: list[int],
    splits: SplitCandidates,
    tolerance: float = 0.0,
) -> TreeTrainingSpec:
    """The target is discrete if `tolerance` is 0."""
    unique_bases = np.array(list(dict.fromkeys(base_columns)), np.int32)
    return TreeTrainingSpec(
        targets.astype(np.float32), not tolerance, tolerance, unique_bases, *splits, layout.linear_columns
    )


class TreeSet:
    """Trees that share one table of inputs."""

    def __init__(self, layout: InputLayout, rows: BufferView, batch: TransitionBatch) -> None:
        self.layout = layout
        self.batch = batch
        self.action_dependent_columns = layout.action_columns
        self.targets: list[FittedTarget] = []
        self._states = read_states(rows, batch.rows, layout.features)
        self._inputs = layout.create_inputs(self._states, batch.actions, self._states)

    def get_trees(self) -> list[ModelTree]:
        return [target.tree for target in self.targets]

    def get_action_inputs(self) -> FloatArray:
        """Return the action's components and its predicted effects, of shape (batch.size, column_count)."""
        return self._inputs[:, self.action_dependent_columns]

    def get_training_rows(self) -> list[IntArray]:
        """Return, for each tree, the buffer rows that its nodes' `start` and `stop` index."""
        return [self.batch.next_rows[tree.row_order] for tree in self.get_trees()]

    def get_significant_features(self, trees: list[ModelTree], min_gain: float) -> RecordArray:
        """Return the features whose splits in `trees` have a summed net gain above `min_gain`."""
        layout = self.layout
        gains = np.zeros(layout.column_count)
        for tree in trees:
            splits = tree.nodes[(tree.nodes["kind"] != LEAF) & (tree.nodes["kind"] != TIME_SPLIT)]
            gains += sum(
                np.bincount(splits[side], splits["net_gain"], len(gains))
                for side in ("column", "subtracted_column")
            )
        return layout.features[gains[layout.state_start : layout.next_state_start] > min_gain]

    def _fill_next_states(self, model: TreeDynamicsModel) -> None:
        self._inputs[:, self.layout.next_state_start :] = model.predict_transitions(
            self._states, self.batch.actions
        )[0]


class TransitionTrees(TreeSet):
    """One tree for the next value of each feature at lag 0, after a polynomial has taken out the smooth part."""

    def __init__(self, layout: InputLayout, rows: BufferView, batch: TransitionBatch, config: Config) -> None:
        super().__init__(layout, rows, batch)
        self._config = config
        self._exogenous_features: list[int] = []
        features = layout.features
        next_states = read_states(rows, batch.next_rows, features)
        differences = next_states - self._states
        variances = differences.var(axis=0).tolist()
        smooth_differences = np.where((features["lag"] == 0) & ~features["is_discrete"], differences, 0)
        indicator_count = int((layout.linear_columns < layout.state_start).sum())
        self._polynomial, smooth_parts = fit_polynomial(
            self._inputs, layout.linear_columns, indicator_count, smooth_differences, config.polynomial
        )
        next_states -= smooth_parts

        grower = TreeGrower(self._inputs, config.tree)
        splits = layout.create_splits(layout.state_columns, layout.action_columns)
        copies = (
            [ACTION_INDEX_COLUMN, *layout.action_columns, *layout.discrete_columns]
            if layout.is_low_dimensional
            else []
        )
        for index in layout.current_features:
            tolerance = 0.0 if features[index]["is_discrete"] else config.model.tolerance
            base_columns = [layout.state_start + index, ZERO_COLUMN, *copies]
            spec = create_tree_spec(layout, next_states[:, index], base_columns, splits, tolerance)
            self.targets.append(FittedTarget(spec, grower.grow_tree(spec), variances[index]))
        if layout.is_low_dimensional:
            self._fit_exogenous_features(grower)
        if self._exogenous_features and config.model.use_difference_splits:
            self._refit_endogenous_features(splits.splits)

    def create_model(self, *reward_trees: ModelTree) -> TreeDynamicsModel:
        return assemble_model(
            self.layout, [*self.get_trees(), *reward_trees], self._exogenous_features, self._polynomial
        )

    def _fit_exogenous_features(self, grower: TreeGrower) -> None:
        """Replace each large discrete tree by one that ignores the action, if that is about as good."""
        layout = self.layout
        config = self._config.model
        splits, fallback_splits = layout.create_splits(layout.state_columns, [])
        for position, index in enumerate(layout.current_features.tolist()):
            spec, tree, _ = target = self.targets[position]
            if spec.is_discrete and len(tree.nodes) > config.max_simple_node_count:
                base_columns = np.append(
                    spec.base_columns[spec.base_columns >= layout.state_start], np.int32(ZERO_COLUMN)
                )
                exogenous_tree = grower.grow_tree(
                    spec._replace(splits=splits, fallback_splits=fallback_splits, base_columns=base_columns)
                )
                if _compute_cost(exogenous_tree) <= config.max_exogenous_cost_ratio * _compute_cost(tree):
                    self.targets[position] = target._replace(tree=exogenous_tree)
                    self._exogenous_features.append(index)

    def _refit_endogenous_features(self, splits: RecordArray) -> None:
        """Regrow the other large trees, with splits on the predicted differences of the exogenous features."""
        layout = self.layout
        self._fill_next_states(self.create_model())
        differences = [
            (layout.next_state_start + index, 1, layout.state_start + index, splits["cost"][0])
            for index in self._exogenous_features
        ]
        splits = np.concatenate(
            [np.array(differences, SPLIT_CANDIDATE_DTYPE), splits], dtype=SPLIT_CANDIDATE_DTYPE
        )
        grower = TreeGrower(self._inputs, self._config.tree)
        for position, index in enumerate(layout.current_features.tolist()):
            spec, tree, _ = target = self.targets[position]
            if (
                index not in self._exogenous_features
                and len(tree.nodes) > self._config.model.max_simple_node_count
            ):
                self.targets[position] = target._replace(tree=grower.grow_tree(spec._replace(splits=splits)))


class RewardTrees(TreeSet):
    """The reward and termination trees. For a low-dimensional state they also read the predicted next state."""

    def __init__(
        self, transition_trees: TransitionTrees, rows: BufferView, batch: TransitionBatch, config: Config
    ) -> None:
        layout = transition_trees.layout
        super().__init__(layout, rows, batch)
        columns = layout.state_columns
        if layout.is_low_dimensional:
            self._fill_next_states(transition_trees.create_model())
            next_columns = layout.next_state_start + layout.current_features
            is_discrete = layout.features["is_discrete"][layout.current_features]
            columns = columns + next_columns.tolist()
            self.action_dependent_columns = layout.action_columns + next_columns[is_discrete].tolist()
        splits = layout.create_splits(columns, self.action_dependent_columns, always_compare=True)
        grower = TreeGrower(self._inputs, config.tree)

        levels, labels = np.unique(batch.rewards, return_inverse=True)
        if len(levels) <= config.model.max_reward_level_count:
            spec = create_tree_spec(layout, labels, [ZERO_COLUMN], splits)
        else:
            tolerance = float(levels[-1] - levels[0]) * config.model.reward_tolerance
            spec = create_tree_spec(layout, batch.rewards, [ZERO_COLUMN], splits, tolerance)
        self.reward = FittedTarget(spec, grower.grow_tree(spec), float(batch.rewards.var()))
        if spec.is_discrete:
            _set_intercepts_to_means(self.reward.tree, batch.rewards)
        spec = create_tree_spec(layout, batch.terminated, [ZERO_COLUMN], splits)
        self.termination = FittedTarget(spec, grower.grow_tree(spec), float(batch.terminated.var()))
        self.targets += [self.reward, self.termination]

    def is_reward_predictable(self, config: ModelConfig) -> bool:
        """Return whether the reward tree is a better estimate of the immediate reward than a fitted Q would be."""
        spec, tree, _ = self.reward
        residual_variance = tree.residuals.var()
        variance = spec.targets.var()
        is_rewarded = self.batch.rewards != np.median(self.batch.rewards)
        if 2 * (is_rewarded & self.batch.terminated).sum() >= is_rewarded.sum():
            # No later reward adds noise to a terminal one, so only a nearly perfect tree beats the forest.
            return bool(
                self.layout.is_low_dimensional
                and residual_variance <= config.max_terminal_reward_error * variance
            )
        nodes = tree.nodes
        compares_action = np.isin(nodes["column"], self.action_dependent_columns) & (
            nodes["subtracted_column"] > ACTION_INDEX_COLUMN
        )
        is_action_match = compares_action & (nodes["kind"] == EQUAL_SPLIT) & (nodes["threshold"] == 0)
        if (
            nodes["net_gain"][is_action_match].sum()
            > config.min_action_match_gain_fraction * nodes["net_gain"].sum()
        ):
            return True
        # With many features, the noise of later rewards makes even a poor tree the better estimate.
        return bool(
            not self.layout.is_low_dimensional or residual_variance <= config.max_reward_error * variance
        )


def _compute_cost(tree: ModelTree) -> int:
    return len(tree.nodes) + int(np.count_nonzero(tree.residuals))


def _set_intercepts_to_means(tree: ModelTree, values: FloatArray) -> None:
    """Make a tree that was grown on class labels predict the mean of `values`."""
    cumulative_sums = np.concatenate([[0], np.cumsum(values[tree.row_order], dtype=np.float64)])
    start, stop = tree.nodes["start"], tree.nodes["stop"]
    tree.nodes["intercept"] = (cumulative_sums[stop] - cumulative_sums[start]) / (stop - start)
