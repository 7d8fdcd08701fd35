"""Rendering the wiring as text and as SVG."""

from xml.etree import ElementTree

from predictive_agent.network import Listener


def test_drawings_show_every_connection_and_escape_names(make_independent_network):
    name = "<b>&encoder"
    network = make_independent_network({name: "body.cue", "two": f"{name}.G"}, **{name: Listener()})
    assert f"two (Chooser, in organ pair)\n  input   <- body, {name}.G\n  wish    <- body.W" in str(network)
    svg = ElementTree.fromstring(network.svg())
    labels = [element.text for element in svg if element.tag.endswith("text")]
    assert {f"{name} (Listener)", f"input: {name}.G", "wish: body.W", "input: pair.B"} <= set(labels)
    connection_paths = [element for element in svg if element.get("fill") == "none"]
    connection_labels = [label for label in labels if ": " in label]
    assert len(connection_paths) == len(connection_labels) == 7
