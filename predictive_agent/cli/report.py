"""`predictive-agent report`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from predictive_agent._utils.extras import import_extra
from predictive_agent.cli.exit_status import ExitStatus


@dataclass(frozen=True)
class ReportCommand:
    """Rebuild a comparison's HTML page, figures and tables from its stored results."""

    directory: Annotated[Positional[Path], arg(name="folder")]
    """An output directory of `compare`."""

    def run(self) -> ExitStatus:
        report = import_extra("predictive_agent.baselines.reporting.report", "baselines")
        print(report.write_report(self.directory))
        html_path = self.directory / report.HTML_FILE
        if html_path.exists():
            print(f"Report: {html_path}")
        return ExitStatus.SUCCESS
