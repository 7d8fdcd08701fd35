"""A `ModelFitResult` as named arrays. Decoding validates everything that a kernel uses as an index or a size."""

import itertools
import sys

import numpy as np

from predictive_agent._utils.array_reader import (
    MAX_MAGNITUDE,
    ArrayReader,
    NamedArrays,
    prefix_names,
    split_fields,
)
from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config import Config
from predictive_agent.features.extraction import FEATURE_DTYPE, FIRST_ROW_LAG
from predictive_agent.models.behavior import BehaviorPolicyModel
from predictive_agent.models.diagnostics import ModelDiagnostics, RewardStatistics
from predictive_agent.models.dynamics import REWARD_TREE, TERMINATION_TREE, TreeDynamicsModel, assemble_model
from predictive_agent.models.fitting import ModelFitResult
from predictive_agent.models.layout import InputLayout
from predictive_agent.models.masks import MaskModel, MaskTrees
from predictive_agent.regression.model_tree import (
    GROUP_COLUMN,
    LEAF,
    NODE_DTYPE,
    SUBSET_SPLIT,
    TIME_SPLIT,
    ModelTree,
)
from predictive_agent.regression.polynomial import PolynomialRegressor, create_empty_polynomial
from predictive_agent.regression.tree_links import compute_tree_links

MAX_INT32 = 2**31 - 1
NUMBER_BOUNDS = (-MAX_MAGNITUDE, MAX_MAGNITUDE)
LEVEL_BOUNDS = (-(2**30), 2**30)  # kernels convert a feature's value to int32
FRACTION_BOUNDS = (0, 1.01)  # a float32 sum of fractions may exceed 1


def encode_model_fit(fit: ModelFitResult) -> NamedArrays:
    model, masks = fit.model, fit.masks
    training_rows = np.concatenate(list(fit.training_rows.values()))
    return {
        **prefix_names("candidates", split_fields(fit.candidates)),
        "is_selected": fit.is_selected,
        # The model's last node is a placeholder, which `assemble_model` adds.
        **prefix_names("trees", _encode_trees(model.nodes[:-1])),
        "slopes": model.slopes[:-1],
        "prediction_order": model.prediction_order,
        "polynomial_factors": model.polynomial.factors,
        "polynomial_weights": model.polynomial.weights,
        **prefix_names("behavior_tree", _encode_trees(fit.behavior_model.nodes)),
        **prefix_names("mask_trees", _encode_trees(masks.trees.nodes)),
        "has_mask_tree": masks.trees.roots >= 0,
        "mask_state_hashes": masks.state_hashes,
        "masks": masks.masks,
        **prefix_names("diagnostics", fit.diagnostics._asdict()),
        **prefix_names("rewards", fit.rewards._asdict()),
        "is_reward_predictable": np.array(fit.is_reward_predictable),
        "change_row": np.array(fit.change_row),
        "valid_row_deltas": np.diff(fit.valid_rows, prepend=0),
        "fault_rows": np.setdiff1d(fit.valid_rows, fit.fault_free_rows, assume_unique=True),
        "is_faulty": np.isin(model.features["channel"], fit.faulty_features["channel"])[
            fit.layout.current_features
        ],
        "training_row_deltas": np.diff(training_rows, prepend=0),
        "warm_start_features": np.array(fit.warm_start_features, np.int64),
    }


def decode_model_fit(
    reader: ArrayReader, rows: BufferView, action_components: FloatArray, max_lag: int, config: Config
) -> ModelFitResult:
    """The other arguments are those with which `fit_dynamics_model` was called."""
    row_count, column_count = rows.values.shape
    candidates = _decode_candidates(reader.get_section("candidates"), column_count, max_lag)
    is_selected = reader.read_flags("is_selected", len(candidates))
    layout = InputLayout(candidates[is_selected], action_components, config.model)
    model = _decode_model(reader, layout, config)
    masks = _decode_masks(reader, layout, rows, config)
    [behavior_nodes] = _decode_trees(
        reader.get_section("behavior_tree"), 1, layout, layout.next_state_start, config
    )

    is_transition = rows.metadata["previous_row"] >= 0
    valid_count = reader.get_size("valid_row_deltas", row_count)
    valid_rows = _decode_transitions(reader, "valid_row_deltas", valid_count, is_transition)
    reader.check_condition(valid_rows[:-1] < valid_rows[1:], "the valid rows must be strictly ascending")
    fault_count = reader.get_size("fault_rows", valid_count - 1)
    fault_rows = reader.read_integers("fault_rows", (fault_count,), np.int64, 0, row_count - 1)
    is_faulty = reader.read_flags("is_faulty", len(layout.current_features))

    tree_indices = [*layout.current_features.tolist(), REWARD_TREE, TERMINATION_TREE]
    tree_sizes = model.nodes["stop"][model.roots[tree_indices]].tolist()
    training_rows = _decode_transitions(reader, "training_row_deltas", sum(tree_sizes), is_transition)

    key_count = reader.get_size("warm_start_features", 4 * len(candidates)) // 2
    keys = reader.read_integers("warm_start_features", (key_count, 2), np.int64, FIRST_ROW_LAG, MAX_INT32)
    warm_start_features = [(channel, lag) for channel, lag in keys.tolist()]
    candidate_keys = set(candidates[["channel", "lag"]].tolist())
    reader.check_condition(
        candidate_keys >= set(warm_start_features), "warm-start features must be candidates"
    )
    return ModelFitResult(
        model=model,
        behavior_model=BehaviorPolicyModel(layout, behavior_nodes, masks),
        masks=masks,
        layout=layout,
        candidates=candidates,
        is_selected=is_selected,
        diagnostics=_decode_diagnostics(reader.get_section("diagnostics"), len(action_components), row_count),
        rewards=_decode_reward_statistics(reader.get_section("rewards")),
        is_reward_predictable=reader.read_flag("is_reward_predictable"),
        change_row=reader.read_integer("change_row", 0, row_count - 1),
        valid_rows=valid_rows,
        fault_free_rows=np.setdiff1d(valid_rows, fault_rows, assume_unique=True)
        if fault_count
        else valid_rows,
        faulty_features=layout.features[layout.current_features[is_faulty]],
        warm_start_features=warm_start_features,
        training_rows=dict(
            zip(tree_indices, np.split(training_rows, np.cumsum(tree_sizes)[:-1]), strict=True)
        ),
    )


def _decode_transitions(reader: ArrayReader, name: str, size: int, is_transition: BoolArray) -> IntArray:
    """Return `size` delta-encoded rows, at each of which a transition arrives."""
    row_count = len(is_transition)
    next_rows = reader.read_integers(name, (size,), np.int64, -row_count, row_count).cumsum()
    reader.check_condition((next_rows >= 0) & (next_rows < row_count), f"{name} must sum to buffer rows")
    reader.check_condition(is_transition[next_rows], f"{name} must sum to rows that have a previous row")
    return next_rows


def _decode_candidates(reader: ArrayReader, column_count: int, max_lag: int) -> RecordArray:
    bounds = {
        "channel": (0, column_count - 1),
        "lag": (FIRST_ROW_LAG, max_lag),
        "is_discrete": (0, 1),
        "is_difference": (0, 1),
        "origin": (-sys.float_info.max, sys.float_info.max),
        "unit": (sys.float_info.min, sys.float_info.max),
        **dict.fromkeys(("low", "high", "min_level", "max_level"), LEVEL_BOUNDS),
    }
    size = reader.get_size("channel", column_count * (max_lag + 2))
    candidates = reader.read_records(size, FEATURE_DTYPE, bounds)
    keys = candidates["lag"] * column_count + candidates["channel"]
    reader.check_condition(keys[:-1] < keys[1:], "they must be distinct, and sorted by lag and channel")
    actions = candidates[candidates["channel"] == column_count - 2]
    is_index = actions["is_discrete"] & (actions["origin"] == 0) & (actions["unit"] == 1)
    reader.check_condition(is_index, "a feature of the action column must hold the action's index")
    return candidates


def _encode_trees(nodes: RecordArray) -> NamedArrays:
    return {field: array for field, array in split_fields(nodes).items() if field != "left_child"}


def _decode_trees(
    reader: ArrayReader, tree_count: int, layout: InputLayout, column_count: int, config: Config
) -> list[RecordArray]:
    """Return the nodes of each tree, which reads the first `column_count` input columns."""
    bounds = {
        "threshold": (-(2**63), 2**63 - 1),
        "kind": (LEAF, TIME_SPLIT),
        "multiplier": (0, len(layout.action_inputs)),
        **dict.fromkeys(("column", "subtracted_column", "base_column"), (0, column_count - 1)),
        **dict.fromkeys(("intercept", "second_mode", "mean", "net_gain"), NUMBER_BOUNDS),
        **dict.fromkeys(("second_mode_probability", "accuracy"), FRACTION_BOUNDS),
        **dict.fromkeys(("start", "stop"), (0, MAX_INT32)),
    }
    size = reader.get_size("kind", tree_count * config.tree.max_node_count)
    nodes = reader.read_records(size, NODE_DTYPE, bounds)
    is_split = nodes["kind"] != LEAF
    roots, left_children = compute_tree_links(is_split, tree_count)

    splits, left, right = nodes[is_split], nodes[left_children], nodes[left_children + 1]
    reader.check_condition(
        (splits["multiplier"] > 0) | (splits["kind"] == TIME_SPLIT), "a split's multiplier must be positive"
    )
    reader.check_condition(
        splits["column"][splits["kind"] == SUBSET_SPLIT] == GROUP_COLUMN,
        "a subset split must test the action",
    )
    # `get_decision_path` terminates only if the children partition their parent's range.
    reader.check_condition(nodes["start"][roots] == 0, "a root's range must start at 0")
    reader.check_condition(nodes["start"] < nodes["stop"], "a node's range must not be empty")
    reader.check_condition(
        (left["start"] == splits["start"])
        & (left["stop"] == right["start"])
        & (right["stop"] == splits["stop"]),
        "the children's ranges must partition that of their parent",
    )
    nodes["left_child"][is_split] = left_children - roots[roots.searchsorted(left_children) - 1]
    return [nodes[start:stop] for start, stop in itertools.pairwise([*roots, size])]


def _decode_model(reader: ArrayReader, layout: InputLayout, config: Config) -> TreeDynamicsModel:
    feature_count = len(layout.features)
    tree_count = len(layout.current_features) + 2
    tree_nodes = _decode_trees(reader.get_section("trees"), tree_count, layout, layout.column_count, config)
    stops = np.cumsum([len(nodes) for nodes in tree_nodes])
    slopes = reader.read_floats("slopes", (int(stops[-1]), len(layout.linear_columns)), np.float32)
    trees = [
        ModelTree(nodes, tree_slopes, row_order=np.zeros(0, np.int32), residuals=np.zeros(0))
        for nodes, tree_slopes in zip(tree_nodes, np.split(slopes, stops[:-1]), strict=True)
    ]
    order = reader.read_integers("prediction_order", (feature_count,), np.int32, 0, feature_count - 1)
    # `assemble_model` completes the order to a permutation, and raises a KeyError for a lag without the one before.
    return assemble_model(layout, trees, order.tolist(), _decode_polynomial(reader, layout, config))


def _decode_polynomial(reader: ArrayReader, layout: InputLayout, config: Config) -> PolynomialRegressor:
    product_count = reader.get_size("polynomial_factors", 2 * config.polynomial.max_term_count) // 2
    if not product_count:
        return create_empty_polynomial(len(layout.features))
    linear_count = len(layout.linear_columns)
    term_count = linear_count + product_count
    factors = reader.read_integers("polynomial_factors", (product_count, 2), np.uint32, 0, term_count)
    is_earlier = factors < np.arange(linear_count, term_count)[:, None]
    reader.check_condition(is_earlier, "a polynomial term's factors must be earlier terms")
    weights = reader.read_floats("polynomial_weights", (len(layout.features), term_count), np.float32)
    return PolynomialRegressor(layout.linear_columns, factors, weights)


def _decode_masks(reader: ArrayReader, layout: InputLayout, rows: BufferView, config: Config) -> MaskModel:
    has_tree = reader.read_flags("has_mask_tree", len(layout.action_inputs))
    trees = _decode_trees(
        reader.get_section("mask_trees"), int(has_tree.sum()), layout, layout.next_state_start, config
    )
    offsets = np.cumsum([0, *map(len, trees)])
    nodes = np.concatenate([np.zeros(0, NODE_DTYPE), *trees], dtype=NODE_DTYPE)
    nodes["left_child"] += np.repeat(offsets[:-1], np.diff(offsets))
    roots = np.full(len(has_tree), -1, np.int32)
    roots[has_tree] = offsets[:-1]

    state_hashes = reader.read_hashes("mask_state_hashes", len(rows.values) if rows.has_masks else 0)
    reader.check_condition(
        bool(trees) == bool(len(state_hashes)), "mask trees and masked states imply each other"
    )
    byte_count = rows.masks.shape[1] if trees else 0
    masks = reader.read_integers("masks", (len(state_hashes), byte_count), np.uint8, 0, 255)
    return MaskModel(MaskTrees(roots, nodes), state_hashes, masks)


def _decode_diagnostics(reader: ArrayReader, action_count: int, row_count: int) -> ModelDiagnostics:
    return ModelDiagnostics(
        accuracy=reader.read_float("accuracy", 0, 1),
        coverage=reader.read_float("coverage", 0, 1),
        stochasticity=reader.read_float("stochasticity", 0, 1),
        stochasticity_by_action=reader.read_floats(
            "stochasticity_by_action", (action_count,), np.float64, 0, 1
        ),
        aliasing_score=reader.read_float("aliasing_score", high=1),
        unique_state_count=reader.read_integer("unique_state_count", 1, row_count),
        aliased_state_hashes=reader.read_hashes("aliased_state_hashes", row_count),
    )


def _decode_reward_statistics(reader: ArrayReader) -> RewardStatistics:
    min_reward = reader.read_float("min_reward")
    max_reward = reader.read_float("max_reward", low=min_reward)
    return RewardStatistics(
        min_reward=min_reward,
        max_reward=max_reward,
        reward_range=reader.read_float("reward_range", low=max(max_reward - min_reward, sys.float_info.min)),
        median_reward=reader.read_float("median_reward", min_reward, max_reward),
        termination_rate=reader.read_float("termination_rate", 0, 1),
        is_constant=reader.read_flag("is_constant"),
        is_sparse=reader.read_flag("is_sparse"),
    )
