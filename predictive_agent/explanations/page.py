"""An episode's explanations as one self-contained HTML page."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template

from predictive_agent.explanations.explanation import Explanation
from predictive_agent.explanations.formatting import format_value

MAX_BAR_COUNT = 12


def render_page(title: str, steps: Sequence[tuple[Explanation, bytes | None]]) -> str:
    """Each step is an explanation, with the PNG of the frame that it was made in."""
    sections = "\n".join(_render_section(*step) for step in steps)
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.substitute(title=escape(title), last=len(steps) - 1, sections=sections)


def _render_section(explanation: Explanation, frame: bytes | None) -> str:
    best = sorted(explanation.qualities, key=lambda pair: -pair[1])[:MAX_BAR_COUNT]
    low, high = best[-1][1], best[0][1]
    bars = "".join(
        f'<tr><th>{escape(name)}<td><meter value="{(q - low) / (high - low or 1):.3f}"></meter><td>{format_value(q)}'
        for name, q in best
    )
    image = (
        f'<img alt="the frame" src="data:image/png;base64,{base64.b64encode(frame).decode()}">'
        if frame
        else ""
    )
    reason, text = escape(str(explanation)).split("\n", 1)
    return (
        f"<section hidden><div>{image}<table><caption>Q of the best moves</caption>{bars}</table></div>"
        f"<div><h2>{reason}</h2><pre>{text}</pre></div></section>"
    )
