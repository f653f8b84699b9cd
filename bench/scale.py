"""A dynamic table of ten times the rows, against the usual one."""

from functools import partial

from reads import point_reads, warm_rate
from report import Metric
from server import DYNTABLE, MB, Session, timed
from workloads import Bench, State

FACTOR = 10
USUAL = "at ROWS"
READS = Metric("scale, point reads/s", min_ratio=0.6, baseline=USUAL)
UPSERTS = Metric("scale, upsert, rows/s", min_ratio=0.6, baseline=USUAL)


def compare_rates(bench: Bench, session: Session) -> None:
    options = bench.options
    sides = [(USUAL, "items", options.rows), (DYNTABLE, "scaled", FACTOR * options.rows)]
    for _, (side, table, rows) in bench.interleave(sides):
        bench.report.add(READS, side, warm_rate(
            partial(point_reads, bench, table, rows, session), options.duration))

    # Above the serial numbers in either table.
    bench.take_serials(session, FACTOR * options.rows)
    for _, (side, table, rows) in bench.interleave(sides):
        first = bench.take_serials(session)
        seconds = timed(partial(bench.write_batches, session, bench.upsert(table, rows), first,
                                bench.batches_per_client)) + session.settle(options.quiet)
        bench.report.add(UPSERTS, side, bench.rows_per_round / seconds)
        session.expect(f"SELECT count(*) FROM {table} WHERE n >= {first}", bench.rows_per_round)


def measure_space(bench: Bench, session: Session) -> None:
    """Live data is what a full compaction leaves."""
    session.run("ALTER TABLE scaled SET (min_data_ttl = '0', max_data_ttl = '0')")
    session.settle(bench.options.quiet)
    disk = session.status("scaled", "disk_bytes")
    session.run("SELECT dyntable.compact('scaled')")
    live = session.status("scaled", "data_bytes")
    bench.report.add(Metric("scale, disk MB"), DYNTABLE, disk / MB)
    bench.report.add(Metric("scale, disk over live data", max_value=1.5), DYNTABLE, disk / live)


def scale(bench: Bench) -> None:
    """reads, upserts, write amplification and disk at ten times ROWS (dynamic tables only)"""
    rows = FACTOR * bench.options.rows
    for session in bench.dynamic_sessions():
        # Both tables start as loaded.
        bench.load_items(State.LOADED, [session])
        bench.load_items(State.OVERWRITTEN, [session])
        bench.load(session, "scaled", rows)
        compare_rates(bench, session)
        amplification, = session.run("SELECT write_amplification FROM dyntable.tables"
                                     " WHERE table_name = 'scaled'::regclass")
        bench.report.add(Metric("scale, write amplification", max_value=10), DYNTABLE,
                         float(amplification))
        measure_space(bench, session)
        session.expect("SELECT count(*) FROM scaled", rows)
        session.run("DROP TABLE scaled")
