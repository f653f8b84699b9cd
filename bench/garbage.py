"""What it costs to keep a table's expired rows within a bound."""

import time

from report import Metric
from rows import SCATTER_PRIME
from server import DYNTABLE, Session
from workloads import Bench

MAX_ROWS = 1_000_000
# With this share of the expiry window as its period, both tables peak near 25% garbage.
PERIOD = 0.4


def load(bench: Bench, session: Session, table: str, rows: int, window: int) -> None:
    """The upper half of the keys expires in no order, evenly over the window, but not yet."""
    half = rows // 2
    session.run(f"""
        CREATE TABLE {table} (id bigint PRIMARY KEY, payload text, ends timestamptz)
        WITH (ttl_column = ends, ttl_after = '1 day', min_data_ttl = '0',
              desired_chunk_size = '{max(8, rows // 256)}kB');
        INSERT INTO {table}
        SELECT i, payload, CASE WHEN i >= {rows - half} THEN :'loaded'::timestamptz
            + interval '{window} s' * (i * {SCATTER_PRIME} % {half}) / {half} END
        FROM ({bench.select_rows(0, rows - 1)}) AS s (hash, i, payload)""")


def garbage(bench: Bench) -> None:
    """bytes rewritten as a cold half of the table expires: by digests, and periodically"""
    rows = min(bench.options.rows, MAX_ROWS)
    window = 2 * bench.options.duration
    period = max(1, PERIOD * window)
    options = {"digests": "max_obsolete_timestamp_ratio = 0.5",
               "periodic": f"max_obsolete_timestamp_ratio = 1, auto_compaction_period = '{period}'"}

    for session in bench.dynamic_sessions():
        session.run("SELECT now() AS loaded \\gset")
        for table in options:
            load(bench, session, table, rows, window)
        session.run("; ".join(f"SELECT dyntable.compact('{table}')" for table in options))
        before = {table: session.status(table, "compacted_bytes") for table in options}

        session.run("SELECT clock_timestamp() - :'loaded' AS delay \\gset")
        start = time.monotonic()
        for table, option in options.items():
            session.run(f"ALTER TABLE {table} SET (ttl_after = :'delay', {option})")

        peaks = dict.fromkeys(options, 0.0)
        while (elapsed := time.monotonic() - start) < 3 * period + 2:
            live = rows - rows // 2 * min(1, elapsed / window)
            for table in options:
                stored = session.status(table, "flushed_row_count")
                peaks[table] = max(peaks[table], 100 * (1 - live / stored))
            time.sleep(0.1)

        written = {t: session.status(t, "compacted_bytes") - before[t] for t in options}
        for table in options:
            session.expect(f"SELECT count(*) FROM {table}", rows - rows // 2)
            session.run(f"DROP TABLE {table}")
            bench.report.add(Metric(f"garbage, {table}: peak, %", max_value=50), DYNTABLE,
                             peaks[table])
        bench.report.add(Metric("garbage: bytes rewritten by digests, % of periodic", max_value=50),
                         DYNTABLE, 100 * written["digests"] / max(1, written["periodic"]))
