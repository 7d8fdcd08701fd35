"""The table of agents that can be trained and compared. A new agent is a new row."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from predictive_agent._utils.extras import import_extra
from predictive_agent.agent import DIARY_DEFAULTS, PredictiveAgent
from predictive_agent.baselines.agents.fixed import RandomPolicy, ReferencePolicy
from predictive_agent.baselines.agents.interface import Agent, Hyperparameters
from predictive_agent.baselines.agents.presets import get_preset
from predictive_agent.baselines.agents.rmax import RMax
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.imports import import_user_callable
from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.config import Settings

NEURAL_AGENTS = ("ppo", "ppo-stack", "ppo-lstm", "ppo-mask", "a2c", "dqn", "sac")
BASELINE_AGENTS = (*NEURAL_AGENTS, "rmax")
FIXED_AGENTS = ("random", "reference")


@dataclass(frozen=True)
class AgentFactory:
    """Creates and loads one type of agent."""

    create_agent: Callable[[BenchmarkSpec, int, Hyperparameters], Agent]
    """Returns an untrained agent for a task, a seed and settings."""
    load_agent: Callable[[Path, BenchmarkSpec], Agent]
    """Returns the agent saved in a file, for a task."""
    get_settings: Callable[[BenchmarkSpec], tuple[Hyperparameters, str]] = lambda task: ({}, "none")
    """Returns the default settings for a task, and a description of their origin."""


def _load_predictive_agent(path: Path, task: BenchmarkSpec) -> Agent:
    return PredictiveAgent.load(path, env=task.make_env())


def _create_neural_factory(agent_name: str) -> AgentFactory:
    def import_class() -> Any:
        return import_extra("predictive_agent.baselines.agents.neural", "baselines").NeuralAgent

    return AgentFactory(
        lambda task, seed, settings: import_class()(agent_name, task, seed, settings),
        lambda path, task: import_class().load(agent_name, path, task),
        partial(get_preset, agent_name),
    )


AGENT_FACTORIES = {
    "predictive": AgentFactory(
        lambda task, seed, settings: PredictiveAgent(task.make_env(), seed=seed, **settings),
        _load_predictive_agent,
        lambda task: (asdict(Settings()), "defaults"),
    ),
    "diary": AgentFactory(
        lambda task, seed, settings: PredictiveAgent.diary(task.make_env(), seed=seed, **settings),
        _load_predictive_agent,
        lambda task: (asdict(Settings(**DIARY_DEFAULTS)), "defaults"),
    ),
    **{agent_name: _create_neural_factory(agent_name) for agent_name in NEURAL_AGENTS},
    "rmax": AgentFactory(
        lambda task, seed, settings: RMax(task, seed, **settings), RMax.load, partial(get_preset, "rmax")
    ),
    "random": AgentFactory(
        lambda task, seed, settings: RandomPolicy(task.get_spaces()[1], seed),
        lambda path, task: RandomPolicy(task.get_spaces()[1], seed=0),
    ),
    "reference": AgentFactory(
        lambda task, seed, settings: ReferencePolicy(task), lambda path, task: ReferencePolicy(task)
    ),
}


def find_agent_factory(agent_name: str) -> AgentFactory:
    """Return the factory of a built-in agent, or of the user's `module:callable`."""
    if agent_name in AGENT_FACTORIES:
        return AGENT_FACTORIES[agent_name]
    if ":" not in agent_name:
        raise UsageError(
            f"There is no agent {agent_name!r}. "
            f"The agents are {', '.join(AGENT_FACTORIES)}, or your module:callable."
        )
    constructor = import_user_callable(agent_name)

    def load_agent(path: Path, task: BenchmarkSpec) -> Agent:
        if not hasattr(constructor, "load"):
            raise ValueError(f"{agent_name} has no load(path, env)")
        return constructor.load(path, task.make_env())

    return AgentFactory(
        lambda task, seed, settings: constructor(task.make_env(), seed=seed, **settings),
        load_agent,
        lambda task: ({}, "its own"),
    )
