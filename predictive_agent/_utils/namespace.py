"""The Gymnasium namespace of the package's environments, which the agent needs without importing them."""

NAMESPACE = "PredictiveAgent"
