"""Online forecasting of any stream of categorical and continuous channels, by a mixture of experts."""

from predictive_agent.forecaster.config import ForecasterConfig

__all__ = ["ForecasterConfig"]
