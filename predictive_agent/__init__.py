"""A model-based reinforcement-learning agent without neural networks. Importing it registers its environments."""

from predictive_agent import envs
from predictive_agent.agent import PredictiveAgent
from predictive_agent.config import Config, Settings
from predictive_agent.forecaster.forecaster import Forecaster
from predictive_agent.policy import Decision

__all__ = ["Config", "Decision", "Forecaster", "PredictiveAgent", "Settings", "envs"]
