"""Hands a report's ratios to draw_chart.py."""

import json
import sys
from pathlib import Path
from statistics import median

from programs import run
from report import Report
from server import ROCKSDB, BenchError
from yardsticks import output_of

SCRIPT = Path(__file__).with_name("draw_chart.py")


def chart_interpreter() -> Path | None:
    """A Python with matplotlib.  Debian's package serves only Debian's."""
    return next((python for python in (Path(sys.executable), Path("/usr/bin/python3"))
                 if output_of(python, str(SCRIPT), "version")), None)


def write_chart(report: Report, path: Path) -> None:
    """Ratios are turned so that higher is better."""
    rows = []
    for metric in report.samples:
        ratios, goal = report.ratios(metric), metric.min_ratio
        if metric.max_ratio is not None:
            goal = 1 / metric.max_ratio
        if ratios and (goal is not None or metric.baseline == ROCKSDB):
            if metric.is_cost or metric.max_ratio is not None:
                ratios = [1 / ratio for ratio in ratios]
            rows.append((f"{metric.name} ({metric.baseline})", median(ratios), min(ratios),
                         max(ratios), goal))
    if not rows:
        raise BenchError("these workloads give no ratio to chart")
    run(chart_interpreter(), SCRIPT, path, stdin=json.dumps(rows))
