"""Trained dictionaries, against compressing each value alone."""

import hashlib
import tempfile
from collections.abc import Iterable

from documents import documents, service_log, shop_event
from report import Metric
from server import DYNTABLE, KB, Session, quoted
from workloads import Bench
from yardsticks import arrow_sizes

MAX_DOCUMENTS = 50_000
# Training and rewriting each start about two seconds after the step before.
PAUSE_SECONDS = 3


def load(bench: Bench, session: Session, texts: Iterable[str], first: int) -> tuple[int, list[int]]:
    """Returns the documents' checksum, and their size under zstd if that can be measured."""
    checksum = 0
    with tempfile.NamedTemporaryFile("w") as lines, tempfile.NamedTemporaryFile("w") as rows:
        for key, text in enumerate(texts, first):
            print(text, file=lines)
            print(key, text.replace("\\", "\\\\"), sep="\t", file=rows)
            checksum += int(hashlib.md5(f"{key}{text}".encode()).hexdigest()[:15], 16)
        lines.flush()
        rows.flush()
        sizes = arrow_sizes(bench.report, "values under zstd", "lines", lines.name)
        session.run(f"\\copy events FROM {quoted(rows.name)}")
    return checksum, sizes


def await_background(bench: Bench, session: Session) -> None:
    """Training writes no WAL until it ends, so a quiet WAL is not enough."""
    session.settle(bench.options.quiet + PAUSE_SECONDS)
    while session.await_compactions():
        session.settle(bench.options.quiet + PAUSE_SECONDS)


def dictionaries(bench: Bench) -> None:
    """room for JSON documents of 0.5-2 kB against zstd of each, also once their shape changes"""
    count = min(bench.options.rows, MAX_DOCUMENTS)
    phases = {"first shape": shop_event, "added in a second shape": service_log}
    for session in bench.dynamic_sessions():
        # json keeps the text, so both sides compress the same bytes.
        session.run("CREATE TABLE events (id bigint PRIMARY KEY, document json)"
                    " WITH (dictionary_compression = on)")
        expected = before = 0
        for number, (name, shape) in enumerate(phases.items()):
            checksum, sizes = load(bench, session, documents(shape, number, count), number * count)
            # The table must adapt to the second shape by itself.
            if number == 0:
                session.run("SELECT dyntable.compact('events')")
            await_background(bench, session)

            expected += checksum
            session.expect("SELECT sum(('x' || left(md5(id || document::text), 15))"
                           "::bit(60)::bigint) FROM events", expected)
            metric = Metric(f"dictionaries, {name}, kB", max_ratio=0.5, baseline="zstd")
            after = session.status("events", "data_bytes")
            for size in sizes:
                bench.report.add(metric, metric.baseline, size / KB)
            bench.report.add(metric, DYNTABLE, (after - before) / KB)
            before = after

        bench.report.add(Metric("dictionaries, % of rows in chunks that use one"), DYNTABLE,
                         100 * session.number("""
                             SELECT coalesce(sum(row_count), 0) FROM dyntable.chunk_status('events')
                             WHERE dictionary_id IS NOT NULL""") / (len(phases) * count))
        if not bench.options.keep:
            session.run("DROP TABLE events")
