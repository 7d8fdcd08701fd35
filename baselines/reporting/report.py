"""A comparison's report, built from its directory alone: an HTML page, and its figures and tables as files."""

import base64
import io
import json
from collections.abc import Sequence
from pathlib import Path

import jinja2

from predictive_agent._utils.files import write_atomically
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.benchmark.store import get_clip_path, read_comparison
from predictive_agent.baselines.reporting.csv_export import format_curves_csv, format_summary_csv
from predictive_agent.baselines.reporting.curves import plot_learning_curves
from predictive_agent.baselines.reporting.markdown import escape_markdown, format_markdown_table
from predictive_agent.baselines.reporting.statistics import COST_UNITS, group_results
from predictive_agent.baselines.reporting.tables import TABLE_NOTES, Table, build_tables

HTML_FILE = "report.html"
TEMPLATE_PATH = Path(__file__).with_name("report.html.jinja")


def write_report(directory: Path) -> str:
    """Write the report's files, and return its tables as Markdown."""
    results, missing_runs = read_comparison(directory)
    warning = ""
    if missing_runs:
        warning = f"Failed or unfinished, and so missing from the figures: {'; '.join(missing_runs)}."
    if not results:
        return warning
    warning = " ".join(filter(None, [warning, *(result.describe_cuts() for result in results)]))
    tables = build_tables(results)
    sections = [*map(format_markdown_table, tables), *TABLE_NOTES, "", escape_markdown(warning)]
    markdown = "\n".join(sections).rstrip() + "\n"
    write_atomically(directory / "tables.md", markdown)
    write_atomically(directory / "summary.csv", format_summary_csv(results))
    write_atomically(directory / "curves.csv", format_curves_csv(results))
    curve_urls = _write_curves(directory, results)
    write_atomically(directory / HTML_FILE, _render_html(directory, results, tables, curve_urls, warning))
    return markdown


def _write_curves(directory: Path, results: Sequence[Result]) -> dict[str, str]:
    """Write the learning curves as a PNG for each unit, and return the images as data URLs."""
    urls: dict[str, str] = {}
    for unit in COST_UNITS:
        buffer = io.BytesIO()
        plot_learning_curves(results, unit).savefig(buffer, format="png")
        write_atomically(directory / f"curves-{unit}.png", buffer.getvalue())
        urls[unit] = _encode_data_url(buffer.getvalue(), "png")
    return urls


def _render_html(
    directory: Path,
    results: Sequence[Result],
    tables: Sequence[Table],
    curve_urls: dict[str, str],
    warning: str,
) -> str:
    first_runs = {
        task_name: {
            agent_name: agent_results[0].run for agent_name, agent_results in results_by_agent.items()
        }
        for task_name, results_by_agent in group_results(results).items()
    }
    clip_urls = {
        task_name: {
            agent_name: _encode_data_url(path.read_bytes(), "gif")
            for agent_name, run in runs_by_agent.items()
            if (path := get_clip_path(directory, run)).exists()
        }
        for task_name, runs_by_agent in first_runs.items()
    }
    template = jinja2.Template(TEMPLATE_PATH.read_text(encoding="utf-8"), autoescape=True, trim_blocks=True)
    return template.render(
        run_count=len(results),
        warning=warning,
        tables=tables,
        notes=TABLE_NOTES,
        curve_urls=curve_urls,
        clip_urls=clip_urls,
        first_runs=first_runs,
        format_json=json.dumps,
        versions=sorted({item for result in results for item in result.versions.items()}),
    )


def _encode_data_url(image: bytes, image_format: str) -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(image).decode()}"
