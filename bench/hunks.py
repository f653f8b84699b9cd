"""What compaction writes when large values are in hunks, and when they are inline."""

from random import Random

from report import Metric
from server import DYNTABLE, KB, BenchError, Session
from workloads import Bench

VALUE_BYTES = 16 * KB
FLUSHES = 16
MAX_ROWS_PER_FLUSH = 1000
# Small enough to go through the journal, as ordinary writes do.
ROWS_PER_INSERT = 50
OVERWRITTEN_SHARE = 0.2
INLINE = "inline"
# Different for each write n, and incompressible.
VALUE = ("(SELECT string_agg(sha512(int8send(n) || int4send(part)), '' ORDER BY part)"
         f" FROM generate_series(1, {VALUE_BYTES // 64}) AS part)")


def keys_to_write(rows_per_flush: int) -> list[list[int]]:
    """Each flush's keys: random ones, and some that earlier flushes wrote."""
    random = Random(0)
    known: list[int] = []
    flushes = []
    for _ in range(FLUSHES):
        old = random.sample(known, min(len(known), int(OVERWRITTEN_SHARE * rows_per_flush)))
        new = [random.getrandbits(63) for _ in range(rows_per_flush - len(old))]
        known += new
        flushes.append(random.sample(old + new, rows_per_flush))
    return flushes


def load(bench: Bench, session: Session, flushes: list[list[int]]) -> None:
    last_writes: dict[int, int] = {}
    for number, keys in enumerate(flushes):
        writes = list(enumerate(keys, number * len(keys)))
        last_writes |= {key: n for n, key in writes}
        for first in range(0, len(writes), ROWS_PER_INSERT):
            values = ", ".join(map(str, writes[first:first + ROWS_PER_INSERT]))
            session.run(f"INSERT INTO blobs SELECT id, n, {VALUE} FROM (VALUES {values})"
                        " AS w (n, id) ON CONFLICT (id)"
                        " DO UPDATE SET n = excluded.n, value = excluded.value")
        session.run("SELECT dyntable.flush('blobs')")
        # So that the runs which get merged do not depend on the machine's speed.
        session.await_compactions()
    session.settle(bench.options.quiet)

    session.expect(f"SELECT count(*) FROM blobs WHERE value = {VALUE}", len(last_writes))
    session.expect("SELECT sum(id # n) FROM blobs", sum(key ^ n for key, n in last_writes.items()))


def hunks(bench: Bench) -> None:
    """bytes that compaction writes for 16 kB values, in hunks against inline"""
    flushes = keys_to_write(min(max(bench.options.rows // 100, 100), MAX_ROWS_PER_FLUSH))
    metrics = {
        "compacted_bytes": Metric("hunks, kB compacted", max_ratio=0.2, baseline=INLINE),
        "flushed_bytes + compacted_bytes": Metric("hunks, kB with flushes", baseline=INLINE),
        "data_bytes": Metric("hunks, data kB at the end", baseline=INLINE)}
    for session in bench.dynamic_sessions():
        for side, options in ((INLINE, ""), (DYNTABLE, "OPTIONS (max_inline_hunk_size '1kB')")):
            # Without history overwritten values are garbage, and hunks pay for collecting it.
            session.run(f"""
                CREATE FOREIGN TABLE blobs (id bigint, n bigint, value bytea {options})
                SERVER dyntable OPTIONS (key 'id', min_data_ttl '0')""")
            load(bench, session, flushes)
            if session.status("blobs", "compacted_bytes") == 0:
                raise BenchError("no compaction ran, so there is nothing to compare")
            for column, metric in metrics.items():
                bench.report.add(metric, side, session.status("blobs", column) / KB)
            session.run("DROP FOREIGN TABLE blobs")
