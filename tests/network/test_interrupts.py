"""Ctrl-C leaves a network consistent."""

import io

from predictive_agent.network import Network


def test_network_interrupted_in_log_append_can_be_saved(iterate_interrupted, make_independent_network):
    networks = iterate_interrupted(
        make_independent_network, lambda network: network.learn(1), "SignalLog.append"
    )
    for network in networks:
        file = io.BytesIO()
        network.save(file)
        assert Network.load(file).steps == network["one"].steps
