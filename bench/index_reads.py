"""Reads through a secondary index."""

import math

from report import Metric
from workloads import Bench


def index_read(bench: Bench) -> None:
    """prepared lookups by a secondary index"""
    options = bench.options
    # \gset fails unless exactly one row comes back.
    script = (f"\\set i random(0, {options.rows - 1})\n"
              "SELECT id, payload FROM items WHERE n = :i \\gset\n")
    bench.load_items()
    for session in bench.sessions:
        session.run("CREATE INDEX items_by_n ON items (n)")
        session.settle(options.quiet)
    for _, session in bench.rounds():
        session.drive(options.clients, "-T", math.ceil(options.duration / 3), script=script)
        bench.report.add(Metric("lookups by index/s", min_ratio=0.8), session.engine,
                         session.drive(options.clients, "-T", math.ceil(options.duration / 2),
                                       script=script))
    for session in bench.sessions:
        session.run("DROP INDEX items_by_n")
