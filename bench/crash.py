"""The time from a crash to the first answer."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from report import Metric
from rows import BATCH, scattered
from server import DYNTABLE, MB, BenchError, Session, timed
from workloads import Bench, State

STALL_SECONDS = 1
TIMEOUT_SECONDS = 600


def wait_until(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(failure)
        time.sleep(0.01)


def is_ready() -> bool:
    return subprocess.run(["pg_isready", "-q"], check=False).returncode == 0


def fill_and_crash(bench: Bench, session: Session) -> tuple[int, float]:
    """Upserts with flushes paused, and kills the writer's backend once it has stalled.

    Returns the last serial number that was acknowledged, and the time of the crash.
    """
    progress = [(0, time.monotonic())]

    def write() -> None:
        with suppress(BenchError):
            while True:
                first = bench.take_serials(session, BATCH)
                writer.run(bench.upsert("items", bench.options.rows, first, first + BATCH - 1))
                progress.append((first + BATCH - 1, time.monotonic()))

    def has_stalled() -> bool:
        if writing.done():
            raise BenchError("the writer failed before the crash")
        return time.monotonic() - progress[-1][1] > STALL_SECONDS and session.number(
            f"SELECT count(*) FROM pg_stat_activity WHERE pid = {pid}"
            " AND wait_event_type IN ('Extension', 'Lock')") == 1

    session.run("ALTER SYSTEM SET dyntable.fault_injection = 'flush_after_rotate:pause'")
    session.run("SELECT pg_reload_conf()")
    with closing(Session(DYNTABLE)) as writer, ThreadPoolExecutor() as pool:
        pid = writer.number("SELECT pg_backend_pid()")
        writing = pool.submit(write)
        try:
            wait_until(has_stalled, "the dynamic stores do not fill")
            bench.report.add(Metric("crash, dynamic stores MB"), DYNTABLE,
                             session.status("items", "memory_bytes") / MB)
            session.run("ALTER SYSTEM RESET dyntable.fault_injection")
        finally:
            print("  killing the writer's backend; psql will complain", flush=True)
            crashed = time.monotonic()
            if not writing.done():
                os.kill(pid, signal.SIGKILL)
    # Until it has reaped the backend, the postmaster still accepts connections.
    wait_until(lambda: not Path(f"/proc/{pid}").exists(), "the backend does not end")
    return progress[-1][0], crashed


def crash(bench: Bench) -> None:
    """from a crash with full dynamic stores to the first answer (dynamic tables only)"""
    rows = bench.options.rows
    bench.load_items(State.OVERWRITTEN, bench.dynamic_sessions())
    for _, session in bench.interleave(bench.dynamic_sessions()):
        session.settle(bench.options.quiet)
        first = bench.take_serials(session, 1) + 1
        last, crashed = fill_and_crash(bench, session)
        wait_until(is_ready, "the server does not recover")
        recovery = time.monotonic() - crashed

        for each in bench.sessions:
            each.close()
            each.start()
        # The postmaster still has the setting that pauses flushes.
        session.run("SELECT pg_reload_conf()")
        key = f"hashint8extended({scattered(rows, f'{last}::bigint')}, 0)"
        query = timed(lambda: session.expect(
            f"SELECT count(*) FROM items WHERE id = {key} AND n >= {last}", 1))
        for metric, seconds in [
                (Metric("crash, PostgreSQL's recovery, ms"), recovery),
                (Metric("crash, first query, ms"), query),
                (Metric("crash to first answer, ms", max_value=5000), recovery + query)]:
            bench.report.add(metric, DYNTABLE, 1000 * seconds)

        # The batch that the crash interrupted may have committed.
        written = session.number(f"SELECT count(*) FROM items WHERE n >= {first}")
        if written not in (min(rows, last + 1 - first + extra) for extra in (0, BATCH)):
            raise BenchError(f"{written} rows survived, of {last + 1 - first} acknowledged")
        session.expect("SELECT count(*) FROM items", rows)
        session.settle(bench.options.quiet)
