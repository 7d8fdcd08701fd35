"""The replay buffer, returns, eviction, and recorded episodes."""
