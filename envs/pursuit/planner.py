"""A reference policy for tasks with deterministic transitions and few enough states to enumerate."""

import numpy as np

from predictive_agent._utils.arrays import Array
from predictive_agent.envs.base.task import Policy, Task


class QMDPPlanner:
    """QMDP: solves the fully observed MDP by value iteration, and acts greedily on the sum of Q over a belief.

    The belief holds one particle for each initial state that is consistent with the episode so far.
    `field_sizes` gives the number of values of each state field that affects the reward. `channels` selects the
    part of the observation that those fields determine. Q is the undiscounted return of `horizon + 1` steps.
    """

    def __init__(
        self, task: Task, field_sizes: dict[str, int], horizon: int, channels: slice = slice(None)
    ) -> None:
        shape = tuple(field_sizes.values())
        state_count = int(np.prod(shape))
        states = task.create_states(state_count)
        for name, values in zip(field_sizes, np.indices(shape), strict=True):
            states[name] = values.ravel()

        table_shape = (len(task.action_names), state_count)
        rewards = np.empty(table_shape)
        self.successors = np.empty(table_shape, np.intp)  # shape (action_count, state_count)
        for action in range(len(task.action_names)):
            next_states = states.copy()
            rewards[action] = task.step_states(next_states, np.full(state_count, action))[1]
            next_fields = tuple(next_states[name] for name in field_sizes)
            self.successors[action] = np.ravel_multi_index(next_fields, shape)

        self.q_values = rewards  # shape (action_count, state_count)
        for _ in range(horizon):
            self.q_values = rewards + self.q_values.max(axis=0)[self.successors]
        self.channels = channels
        self.observations = task.observe_states(states)[:, channels]  # shape (state_count, selected channels)

    def create_policy(self) -> Policy:
        belief = np.arange(len(self.observations))

        def select_action(observation: Array) -> int:
            nonlocal belief
            is_consistent = (self.observations[belief] == observation[self.channels]).all(axis=1)
            belief = belief[is_consistent]
            action = int(self.q_values[:, belief].sum(axis=1).argmax())
            belief = self.successors[action, belief]
            return action

        return select_action
