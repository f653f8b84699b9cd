"""Collects measurements and prints them as a table."""

from dataclasses import dataclass, field
from statistics import median

from server import DYNTABLE, HEAP


@dataclass(frozen=True)
class Metric:
    """What is measured, and the dynamic table's goal: a ratio to heap, or a ceiling."""

    name: str
    min_ratio: float | None = None
    max_value: float | None = None


def spread(values: list[float], digits: int) -> str:
    if not values:
        return "-"
    middle = f"{median(values):,.{digits}f}"
    if len(values) == 1:
        return middle
    return f"{middle} ({min(values):,.{digits}f}-{max(values):,.{digits}f})"


@dataclass
class Report:
    samples: dict[Metric, dict[str, list[float]]] = field(default_factory=dict)

    def add(self, metric: Metric, engine: str, value: float) -> None:
        self.samples.setdefault(metric, {HEAP: [], DYNTABLE: []})[engine].append(value)
        print(f"  {engine:8}  {metric.name}: {value:,.0f}", flush=True)

    def row(self, metric: Metric) -> list[str]:
        heap, dyntable = self.samples[metric][HEAP], self.samples[metric][DYNTABLE]
        # Round by round, so that a machine's drift cancels out.
        ratios = [ours / theirs for ours, theirs in zip(dyntable, heap)]
        verdict = {True: "met", False: "MISSED"}
        goal = ""
        if metric.min_ratio is not None and ratios:
            goal = f">= {metric.min_ratio:g}x, {verdict[median(ratios) >= metric.min_ratio]}"
        elif metric.max_value is not None and dyntable:
            goal = f"<= {metric.max_value:g}, {verdict[max(dyntable) <= metric.max_value]}"
        return [metric.name, spread(heap, 0), spread(dyntable, 0), spread(ratios, 2), goal]

    def __str__(self) -> str:
        rows = [["median (lowest-highest)", HEAP, DYNTABLE, "ratio", "goal"]]
        rows += map(self.row, self.samples)
        widths = [max(map(len, column)) for column in zip(*rows)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
