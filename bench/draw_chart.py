"""Draws ratios with their spread and goals.  The only script that needs matplotlib.

Usage: draw_chart.py FILE < JSON   a list of [label, median, lowest, highest, goal or null]
       draw_chart.py version       matplotlib's version
"""
# mypy: disable-error-code=import

import json
import sys

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

MET, MISSED, NO_GOAL = "#0072b2", "#d55e00", "#777777"


def draw(path: str, rows: list[tuple[str, float, float, float, float | None]]) -> None:
    figure = Figure(figsize=(9, 1.2 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for y, (_, middle, low, high, goal) in enumerate(rows):
        label, color = (("no goal", NO_GOAL) if goal is None
                        else ("met", MET) if middle >= goal else ("missed", MISSED))
        axes.plot([low, high], [y, y], color=color)
        axes.plot(middle, y, "o", color=color, label=label)
        if goal is not None:
            axes.plot(goal, y, "|", color="black", markersize=13, label="goal")
        axes.text(1.01, y, f"{middle:.2f}×", va="center", transform=axes.get_yaxis_transform())

    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xscale("log")
    axes.axvline(1, color=NO_GOAL, linewidth=0.8, zorder=1)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
    axes.set_xlabel("Times better than the peer: median, lowest and highest round")
    axes.grid(color="#eeeeee")
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles))
    axes.legend(legend.values(), legend.keys(), loc="lower center", bbox_to_anchor=(0.5, 1),
                ncol=len(legend), frameon=False)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dyntable"}):
        figure.savefig(path, format="svg", metadata={"Date": None})


if __name__ == "__main__":
    if sys.argv[1] == "version":
        print(matplotlib.__version__)
    else:
        draw(sys.argv[1], json.load(sys.stdin))
