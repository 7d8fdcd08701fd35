"""A sparse MDP in preallocated arrays. An *edge* is a state-action pair, with a list of weighted successors."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, Record, RecordArray
from predictive_agent._utils.jit import jit, jit_forceinline
from predictive_agent._utils.repeats import find_sorted_key
from predictive_agent._utils.rng import combine_hash
from predictive_agent.features.extraction import copy_state

STATE_COUNT, EXPANDED_COUNT, SUCCESSOR_COUNT = range(3)
"""The entries of `SparseMDP.counts`. The first EXPANDED_COUNT nodes have edges."""

EDGE_DTYPE = np.dtype(
    [
        ("reward", np.float32),
        ("prior_count", np.float32),  # visits that the predicted successors count for
        ("continuation_probability", np.float32),
        ("residual_value", np.float32),  # the discounted value of the probability that the successors lack
        ("start", np.int32),  # the edge's successors are successors[start:stop]
        ("stop", np.int32),
        ("visit_count", np.float32),
        ("confidence", np.float32),  # the probability that the successors are correct
        ("is_legal", np.bool_),  # each node has a legal edge, and backups ignore the others
    ],
    align=True,
)
SUCCESSOR_DTYPE = np.dtype([("node", np.int32), ("probability", np.float32)], align=True)
MDP_NODE_DTYPE = np.dtype(
    [
        ("key", np.int64),
        ("context_hash", np.int64),  # of the latest state that was not aliased
        ("slot", np.int32),  # in the hash table
        ("reach_probability", np.float32),  # from an observed state
        ("greedy_action", np.int32),
        ("cursor", np.int32),  # this and the rest are scratch space for the solver
        ("parent", np.int32),
        ("sweep_order", np.int32),
    ],
    align=True,
)


class SparseMDP(NamedTuple):
    """A *node* is the index of a state."""

    counts: IntArray  # (3,)
    nodes: RecordArray  # (capacity,)
    states: FloatArray  # (capacity, feature_count)
    values: FloatArray  # (capacity,)
    edges: RecordArray  # (capacity, action_count)
    successors: RecordArray
    hash_table: IntArray  # node + 1, or 0 for an empty slot; with linear probing
    aliased_state_hashes: IntArray  # sorted; such a state has one node for each context
    discount: float
    default_value: float  # of a state that nothing is known about
    tolerance: float  # of the solver

    @property
    def state_count(self) -> int:
        return int(self.counts[STATE_COUNT])


class MDPParameters(NamedTuple):
    feature_count: int
    action_count: int
    discount: float
    default_value: float
    tolerance: float


def create_mdp(parameters: MDPParameters, capacity: int, successors_per_edge: int) -> SparseMDP:
    """Return an empty MDP for `capacity` states."""
    return SparseMDP(
        counts=np.zeros(3, np.int64),
        nodes=np.empty(capacity, MDP_NODE_DTYPE),
        states=np.empty((capacity, parameters.feature_count), np.float32),
        values=np.empty(capacity),
        edges=np.empty((capacity, parameters.action_count), EDGE_DTYPE),
        successors=np.empty(capacity * parameters.action_count * successors_per_edge, SUCCESSOR_DTYPE),
        hash_table=np.zeros(1 << (2 * capacity).bit_length(), np.int32),
        aliased_state_hashes=np.zeros(0, np.int64),
        discount=parameters.discount,
        default_value=parameters.default_value,
        tolerance=parameters.tolerance,
    )


@jit_forceinline
def add_state(mdp: SparseMDP, state: FloatArray) -> int:
    """Add a node without edges, and return it. The MDP must not be full."""
    node = mdp.counts[STATE_COUNT]
    mdp.counts[STATE_COUNT] += 1
    mdp.values[node] = mdp.default_value
    mdp.nodes[node].slot = 0
    copy_state(state, mdp.states[node])
    return node


@jit_forceinline
def identify_state(mdp: SparseMDP, state: FloatArray) -> tuple[int, bool]:
    """Return the hash of a discrete state, which equals `hash_state`'s, and whether the state is aliased."""
    key = 0
    for index in range(mdp.states.shape[1]):
        key = combine_hash(key, np.int64(state[index]))
    return key, find_sorted_key(mdp.aliased_state_hashes, key) >= 0


@jit_forceinline
def find_or_add_state(
    mdp: SparseMDP, state: FloatArray, context_hash: int, reach_probability: float, max_state_count: int
) -> int:
    """Return the node of a discrete state. A missing one is added, or is -1 if there are `max_state_count` states."""
    key, is_aliased = identify_state(mdp, state)
    if is_aliased:
        key = combine_hash(key, context_hash)
    else:
        context_hash = key
    mask = mdp.hash_table.size - 1
    slot = key & mask
    while mdp.hash_table[slot]:
        if mdp.nodes[mdp.hash_table[slot] - 1].key == key:
            return mdp.hash_table[slot] - 1
        slot = (slot + 1) & mask
    if mdp.counts[STATE_COUNT] >= max_state_count:
        return -1
    node = add_state(mdp, state)
    mdp.hash_table[slot] = node + 1
    record = mdp.nodes[node]
    record.key = key
    record.slot = slot
    record.reach_probability = reach_probability
    record.context_hash = context_hash
    return node


@jit
def remove_temporary_states(mdp: SparseMDP, state_count: int, successor_count: int) -> None:
    """Remove what was added since the MDP had these counts."""
    for node in range(state_count, mdp.counts[STATE_COUNT]):
        mdp.hash_table[mdp.nodes[node].slot] = 0
    mdp.counts[STATE_COUNT] = mdp.counts[EXPANDED_COUNT] = state_count
    mdp.counts[SUCCESSOR_COUNT] = successor_count


@jit
def mix_in_successor(
    mdp: SparseMDP, edge: Record, node: int, probability: float, max_successor_count: int
) -> None:
    """Give `probability` to the successor `node`, and scale the edge's other successors by 1 - `probability`."""
    start, stop = edge["start"], edge["stop"]
    count = stop - start
    least_probable = start
    is_known = False
    for index in range(start, stop):
        successor = mdp.successors[index]
        successor.probability *= 1 - probability
        if successor.node == node:
            successor.probability += probability
            is_known = True
        if successor.probability < mdp.successors[least_probable].probability:
            least_probable = index
    if is_known:
        return
    new_start = mdp.counts[SUCCESSOR_COUNT]
    is_full = new_start + count >= mdp.successors.size
    if count == max_successor_count or (count and (probability == 1 or is_full)):
        mdp.successors[least_probable].node = node
        mdp.successors[least_probable].probability += probability
    elif not is_full:
        # The list cannot grow in place, so it moves to the end of the array.
        for offset in range(count):
            mdp.successors[new_start + offset].node = mdp.successors[start + offset].node
            mdp.successors[new_start + offset].probability = mdp.successors[start + offset].probability
        mdp.successors[new_start + count].node = node
        mdp.successors[new_start + count].probability = probability if count else 1.0
        edge["start"] = new_start
        edge["stop"] = mdp.counts[SUCCESSOR_COUNT] = new_start + count + 1
