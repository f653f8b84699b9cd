"""Collects measurements and prints them as a table."""

from dataclasses import dataclass, field
from statistics import median

from server import DYNTABLE, HEAP


@dataclass(frozen=True)
class Metric:
    """What is measured, and the dynamic table's goal: a ratio to the baseline, or a bound."""

    name: str
    min_ratio: float | None = None
    min_value: float | None = None
    max_value: float | None = None
    max_ratio: float | None = None
    # A ratio below max_ratio that is hoped for, but not required.
    aim: float | None = None
    baseline: str = HEAP
    # Whether less is better, where there is no goal to say so.
    is_cost: bool = False


def spread(values: list[float], digits: int) -> str:
    if not values:
        return "-"
    middle = f"{median(values):,.{digits}f}"
    if len(values) == 1:
        return middle
    return f"{middle} ({min(values):,.{digits}f}-{max(values):,.{digits}f})"


def decimals(values: list[float]) -> int:
    return 2 if any(value % 1 for value in values) and median(values) < 100 else 0


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def format_table(rows: list[list[str]]) -> str:
    """The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


@dataclass
class Report:
    samples: dict[Metric, dict[str, list[float]]] = field(default_factory=dict)
    # Of workloads that lay out their own.
    tables: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, metric: Metric, engine: str, value: float) -> None:
        self.samples.setdefault(metric, {metric.baseline: [], DYNTABLE: []})[engine].append(value)
        print(f"  {engine:8}  {metric.name}: {value:,.{decimals([value])}f}", flush=True)

    def note(self, text: str) -> None:
        """Says something now, and again below the table."""
        if text not in self.notes:
            self.notes.append(text)
        print(f"  {text}", flush=True)

    def ratios(self, metric: Metric) -> list[float]:
        """Round by round, so that a machine's drift cancels out."""
        samples = self.samples[metric]
        return [ours / theirs for ours, theirs in zip(samples[DYNTABLE], samples[metric.baseline])]

    def row(self, metric: Metric) -> list[str]:
        baseline, dyntable = self.samples[metric][metric.baseline], self.samples[metric][DYNTABLE]
        ratios = self.ratios(metric)
        goal = ""
        if metric.min_ratio is not None and ratios:
            goal = f">= {metric.min_ratio:g}x, {verdict(median(ratios) >= metric.min_ratio)}"
        elif metric.max_ratio is not None and ratios:
            goal = f"<= {metric.max_ratio:g}x, {verdict(median(ratios) <= metric.max_ratio)}"
            if metric.aim is not None:
                goal += f"; aim {metric.aim:g}x, {verdict(median(ratios) <= metric.aim).lower()}"
        elif metric.min_value is not None and dyntable:
            goal = f">= {metric.min_value:,.0f}, {verdict(median(dyntable) >= metric.min_value)}"
        elif metric.max_value is not None and dyntable:
            goal = f"<= {metric.max_value:g}, {verdict(max(dyntable) <= metric.max_value)}"
        label = f"{metric.baseline}: " if baseline and metric.baseline != HEAP else ""
        is_goal_fine = metric.max_ratio is not None and 1 < metric.max_ratio < 1.1
        digits = 4 if is_goal_fine or (ratios and median(ratios) < 0.1) else 2
        return [metric.name, label + spread(baseline, decimals(baseline)),
                spread(dyntable, decimals(dyntable)), spread(ratios, digits), goal]

    def __str__(self) -> str:
        rows = [["median (lowest-highest)", f"{HEAP}, unless named", DYNTABLE, "ratio", "goal"]]
        rows += map(self.row, self.samples)
        tables = [format_table(rows)] if self.samples else []
        return "\n\n".join([*tables, *self.tables, *self.notes])
