"""Networks: graphs of policies, sequence encoders and sequence decoders that act as one agent.

The public API calls a node a neuron, a group of nodes an organ, a cost a Wish, and the environment the body.

A `NetworkSpec` is what the user declared. `ResolvedGraph` resolves its names to signals and validates it,
`NetworkRuntime` creates and steps the nodes, and `Network` is the public API. Each kind of node is one module,
which implements the two interfaces in `node.py`.
"""

from predictive_agent.network.config import NetworkConfig
from predictive_agent.network.decoder_node import Speaker
from predictive_agent.network.encoder_node import Listener
from predictive_agent.network.network import Network
from predictive_agent.network.node import NodeSpec
from predictive_agent.network.policy_node import Chooser
from predictive_agent.network.rewiring import Load
from predictive_agent.network.wrappers import Feelings

__all__ = ["Chooser", "Feelings", "Listener", "Load", "Network", "NetworkConfig", "NodeSpec", "Speaker"]
