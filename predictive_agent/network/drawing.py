"""Rendering a network's wiring as text and as SVG."""

from collections import Counter
from html import escape
from typing import NamedTuple

from predictive_agent.network.network_spec import NetworkSpec, format_target
from predictive_agent.network.signals import ENV_COST, ENV_NAME

SIGNAL_COLORS = {"G": "#7b3fb5", "B": "#1c66c2", "W": "#c8372d", "observation": "#3b7d4f"}
NODE_FILL = "#eef1f5"
GROUPED_NODE_FILL = "#fdf3dc"
BORDER_COLOR = "#8a94a3"

# In pixels.
LINE_HEIGHT = 20
MARGIN = 14
LANE_WIDTH = 14
CHARACTER_WIDTH = 7.9
OUTPUT_OFFSET = 9  # from the top of a box to where its output starts
COST_OUTPUT_OFFSET = 20
ARROW_OFFSET = 5  # from the baseline of a label up to its arrow


class Connection(NamedTuple):
    port: str
    source: str
    repeat_count: int = 1

    @property
    def label(self) -> str:
        return self.source if self.repeat_count == 1 else f"{self.source} x{self.repeat_count}"

    @property
    def signal_kind(self) -> str:
        """A key of `SIGNAL_COLORS`."""
        producer, _, output = self.source.partition(".")
        return "observation" if producer == ENV_NAME and self.source != ENV_COST.name else output[0]


class Box(NamedTuple):
    name: str
    title: str
    connections: list[Connection]

    @property
    def height(self) -> int:
        return (len(self.connections) + 1) * LINE_HEIGHT + LINE_HEIGHT // 2


class Label(NamedTuple):
    baseline: int
    text: str
    attributes: str


class Layout(NamedTuple):
    """Vertical positions. Each output runs down a lane of its own to the left of the boxes."""

    box_tops: dict[str, int]
    labels: list[Label]
    lanes: dict[tuple[str, str], list[int]]  # from (producer, signal kind) to the y of each arrow
    height: int


def _create_boxes(spec: NetworkSpec) -> list[Box]:
    """Return a box for each node in execution order, and a last one for the action."""
    boxes = []
    for name, node_spec in spec.nodes.items():
        group = spec.find_group(name)
        connection_counts = Counter(
            (port, source)
            for port in node_spec.port_names
            for consumer in ([group, name] if group else [name])
            for source in spec.wiring.get(format_target(consumer, port), ())
        )
        connections = [Connection(port, source, count) for (port, source), count in connection_counts.items()]
        group_suffix = f", in organ {group}" if group else ""
        boxes.append(Box(name, f"{name} ({node_spec.format_kind()}{group_suffix})", connections))
    action_connections = [Connection("input", source) for source in spec.wiring[ENV_NAME]]
    return [*boxes, Box("", f"{ENV_NAME} (action)", action_connections)]


def render_text(spec: NetworkSpec) -> str:
    lines = []
    for box in _create_boxes(spec):
        lines.append(box.title)
        labels_by_port: dict[str, list[str]] = {}
        for connection in box.connections:
            labels_by_port.setdefault(connection.port, []).append(connection.label)
        lines += [f"  {port:<7} <- {', '.join(labels)}" for port, labels in labels_by_port.items()]
    return "\n".join(lines)


def render_svg(spec: NetworkSpec) -> str:
    boxes = [Box(ENV_NAME, f"{ENV_NAME} (senses)", []), *_create_boxes(spec)]
    layout = _compute_layout(spec, boxes)
    box_left = MARGIN + LANE_WIDTH * (len(layout.lanes) + 1)
    box_width = round(CHARACTER_WIDTH * max(len(label.text) for label in layout.labels)) + 2 * MARGIN

    elements = ['<rect width="100%" height="100%" fill="white"/>']
    for box in boxes:
        fill = GROUPED_NODE_FILL if spec.find_group(box.name) else NODE_FILL
        geometry = f'x="{box_left}" y="{layout.box_tops[box.name]}" width="{box_width}" height="{box.height}"'
        elements.append(f'<rect {geometry} rx="6" fill="{fill}" stroke="{BORDER_COLOR}"/>')
    elements += _render_lanes(layout, box_left)
    for label in layout.labels:
        text = "".join(character if character.isprintable() else "?" for character in label.text)
        elements.append(
            f'<text x="{box_left + MARGIN}" y="{label.baseline}" {label.attributes}>{escape(text)}</text>'
        )
    size = f'width="{box_left + box_width + MARGIN}" height="{layout.height}"'
    start_tag = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="13">'
    return "\n".join([start_tag, *elements, "</svg>\n"])


def _compute_layout(spec: NetworkSpec, boxes: list[Box]) -> Layout:
    box_tops = {}
    labels = []
    lanes: dict[tuple[str, str], list[int]] = {}
    top = MARGIN
    for box in boxes:
        box_tops[box.name] = top
        labels.append(Label(top + LINE_HEIGHT, box.title, 'font-weight="bold"'))
        for line_number, connection in enumerate(box.connections, start=2):
            baseline = top + line_number * LINE_HEIGHT
            producer = connection.source.partition(".")[0]
            if producer in spec.groups:
                producer = spec.groups[producer][-1]  # a group has no box of its own
            lanes.setdefault((producer, connection.signal_kind), []).append(baseline - ARROW_OFFSET)
            color = SIGNAL_COLORS[connection.signal_kind]
            labels.append(Label(baseline, f"{connection.port}: {connection.label}", f'fill="{color}"'))
        top += box.height + MARGIN
    return Layout(box_tops, labels, lanes, height=top)


def _render_lanes(layout: Layout, box_left: int) -> list[str]:
    """Return a dot for each output, and a line and an arrowhead for each of its readers."""
    elements = []
    for lane_index, ((producer, signal_kind), arrow_ys) in enumerate(reversed(layout.lanes.items())):
        lane_x = box_left - LANE_WIDTH * (lane_index + 2)
        start_y = layout.box_tops[producer] + (COST_OUTPUT_OFFSET if signal_kind == "W" else OUTPUT_OFFSET)
        color = SIGNAL_COLORS[signal_kind]
        elements.append(f'<circle cx="{box_left}" cy="{start_y}" r="3.5" fill="{color}"/>')
        for arrow_y in arrow_ys:
            path = f"M{box_left} {start_y}H{lane_x}V{arrow_y}H{box_left - 7}"
            elements.append(f'<path d="{path}" fill="none" stroke="{color}"/>')
            elements.append(f'<path d="M{box_left} {arrow_y}l-8 -4v8z" fill="{color}"/>')
    return elements
