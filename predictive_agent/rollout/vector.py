"""Training on a vector environment, whose episodes interleave in one buffer."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np
from gymnasium.vector import AutoresetMode

from predictive_agent._utils.arrays import BoolArray
from predictive_agent.buffer.replay_buffer import EVICTION_DIVISOR
from predictive_agent.rollout.actor import Actor
from predictive_agent.rollout.loop import StepResult
from predictive_agent.rollout.masks import create_vector_mask_reader, select_info
from predictive_agent.rollout.sb3 import VecEnvAdapter, is_vec_env
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder, check_reward

AWAITING_RESET = -1  # in place of a row id: the environment's next step only resets it


class EncodingAgent(Protocol):
    actor: Actor
    encoder: ObservationEncoder
    discretizer: ActionDiscretizer


def _select_infos(info: Any, indices: list[int]) -> list[dict[str, Any]]:
    return [select_info(info, index) for index in indices]


def iterate_vector_steps(
    agent: EncodingAgent, env: Any, seed: int | None, use_masking: bool
) -> Iterator[StepResult]:
    """Step `env` for ever, in any autoreset mode. A reset is not a transition."""
    env = VecEnvAdapter(env) if is_vec_env(env) else env
    actor, encoder = agent.actor, agent.encoder
    learner = actor.learner
    actor.abandon_episode()
    mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
    env_count = env.num_envs
    min_capacity = env_count * EVICTION_DIVISOR  # every open row must be among those that are never evicted
    if learner.buffer.capacity < min_capacity:
        raise ValueError(f"{env_count} environments need a capacity of at least {min_capacity}")
    read_masks = create_vector_mask_reader(env) if use_masking else lambda _: [None] * env_count

    def decode_masks(info: dict[str, Any], is_needed: BoolArray) -> list[BoolArray | None]:
        pairs = zip(read_masks(info), is_needed.tolist(), strict=True)
        return [
            agent.discretizer.decode_mask(mask) if flag and mask is not None else None for mask, flag in pairs
        ]

    batch, info = env.reset(seed=seed)
    observations = encoder.encode(batch, (env_count,), is_training=True)
    masks = decode_masks(info, np.ones(env_count, bool))
    row_ids = [learner.add_row(row, is_legal=mask) for row, mask in zip(observations, masks, strict=True)]
    episode_returns = np.zeros(env_count)
    while True:
        actions = [0 if row_id == AWAITING_RESET else actor.act(row_id) for row_id in row_ids]
        batch, raw_rewards, terminated, truncated, info = env.step(
            agent.discretizer.get_action(np.array(actions))
        )
        is_done = terminated | truncated
        done_indices = np.flatnonzero(is_done).tolist()
        is_final = np.zeros_like(is_done) if mode is AutoresetMode.SAME_STEP else is_done
        observations = encoder.encode(batch, (env_count,), is_training=True, is_final=is_final)
        masks = decode_masks(info, ~is_final)
        rewards = [check_reward(reward) for reward in raw_rewards]
        next_observations = observations.copy()
        if mode is AutoresetMode.SAME_STEP:
            for index in done_indices:
                final_observation = (
                    info[index]["final_obs"] if isinstance(info, list) else info["final_obs"][index]
                )
                next_observations[index] = encoder.encode(final_observation, is_training=True, is_final=True)

        active_indices = [index for index, row_id in enumerate(row_ids) if row_id != AWAITING_RESET]
        result = StepResult([], [], partial(_select_infos, info, active_indices))
        for index, row_id in enumerate(row_ids):
            mask = None if is_done[index] else masks[index]
            if row_id == AWAITING_RESET:
                row_ids[index] = learner.add_row(next_observations[index], is_legal=mask)
                continue
            transition = row_id, actions[index], rewards[index], bool(terminated[index]), mask
            row_ids[index] = learner.add_row(next_observations[index], *transition)
            episode_returns[index] += rewards[index]
            result.rewards.append(rewards[index])
            result.episode_returns.append(float(episode_returns[index]) if is_done[index] else None)
            if is_done[index]:
                actor.log_episode(float(episode_returns[index]))
        buffer_version = learner.removal_count, learner.buffer.total_row_count
        yield result

        if (learner.removal_count, learner.buffer.total_row_count) != buffer_version:
            # A callback has added or removed rows, so the row ids may be invalid. The episodes continue as new ones.
            for index in np.flatnonzero(~is_done).tolist():
                row_ids[index] = learner.add_row(observations[index], is_legal=masks[index])
        if mode is AutoresetMode.DISABLED and done_indices:
            batch, info = env.reset(options={"reset_mask": is_done})
            observations = encoder.encode(batch, (env_count,), is_training=True)
            masks = decode_masks(info, is_done)
        for index in done_indices:
            is_reset = mode is not AutoresetMode.NEXT_STEP
            row_ids[index] = (
                learner.add_row(observations[index], is_legal=masks[index]) if is_reset else AWAITING_RESET
            )
            episode_returns[index] = 0
