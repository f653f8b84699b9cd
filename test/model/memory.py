"""Measures the memory of a server's processes, and judges whether it grows."""

import re
import time
from collections import Counter, defaultdict
from pathlib import Path

from cluster import RECOVERY_TIMEOUT_SECONDS, Connection, Failure

# What may come on top, in bytes: once, and for each step. PostgreSQL keeps a little for every
# table that a process has met, mostly as negative entries of its catalog cache.
ALLOWANCES = {"catalog": (128 << 10, 256), "contexts": (96 << 10, 8), "resident": (8 << 20, 1024)}

# The engine empties it at 4 MB, so it grows for longer than a run lasts.
BOUNDED_CONTEXT = "dyntable filter map"
MAX_TRIES = 10


def logged_by(connection: Connection, sql: str, pid: int, last_words: str) -> str:
    """What a process logs at the statement's request; nothing if it exits first."""
    with connection.server.log_file.open(errors="replace") as log:
        log.seek(0, 2)
        connection.run(sql)
        deadline = time.monotonic() + RECOVERY_TIMEOUT_SECONDS
        text = ""
        while Path(f"/proc/{pid}").exists():
            text += log.read()
            lines = "".join(re.findall(rf"\[{pid}\] .*\n", text))
            if last_words in lines:
                return lines
            if time.monotonic() > deadline:
                raise Failure(f"process {pid} did not answer {sql}")
            time.sleep(0.005)
    return ""


def used_by(context: str, report: str) -> int:
    return sum(map(int, re.findall(rf" {context}: .*; (\d+) used", report)))


def measure_process(connection: Connection, pid: int) -> dict[str, int]:
    """Empty if the process has gone, or is in the middle of a job."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return {}
    report = logged_by(connection, f"SELECT pg_log_backend_memory_contexts({pid})", pid, "Grand")
    total = re.search(r"Grand total: .*; (\d+) used", report)
    resident = re.search(r"RssAnon:\s+(\d+) kB", status)
    if not total or not resident or used_by("dyntable job", report):
        return {}
    catalog = used_by("CacheMemoryContext", report)
    return {
        "catalog": catalog,
        "contexts": int(total[1]) - catalog - used_by(BOUNDED_CONTEXT, report),
        "resident": int(resident[1]) << 10,
    }


def pool_in_use(connection: Connection) -> int:
    """The views count only what some table has, so they would miss a leak."""
    sql = "SET LOCAL log_min_messages = debug1; SELECT FROM dyntable.cell_status()"
    report = logged_by(connection, sql, connection.backend_pid, "bytes of the pool")
    return int(re.findall(r"(\d+) bytes of the pool", report)[0])


class Watch:
    """Each process is measured once a round, at rest, and every round does the same work."""

    def __init__(self) -> None:
        self.samples: defaultdict[tuple[str, int], list[dict[str, int]]] = defaultdict(list)

    def sample(self, connection: Connection, name: str, pid: int) -> None:
        for _ in range(MAX_TRIES):
            if figures := measure_process(connection, pid):
                return self.samples[name, pid].append(figures)
            time.sleep(0.02)

    def rounds_of(self, wanted: str) -> int:
        """The longest life of a process with that name."""
        return max((len(s) for (name, _), s in self.samples.items() if name == wanted), default=0)

    def judge(self, least_rounds: int, steps_per_round: int) -> Counter[str]:
        """The first third of a life fills the caches. The other two are compared."""
        tally: Counter[str] = Counter()
        for (name, _), samples in self.samples.items():
            third = len(samples) // 3
            if len(samples) < least_rounds:
                continue
            for kind, (once, each_step) in ALLOWANCES.items():
                series = [sample[kind] for sample in samples]
                early, late = min(series[-2 * third:-third]), min(series[-third:])
                if late - early > once + each_step * steps_per_round * third:
                    raise Failure(f"the memory of {name} grows; {kind}, by round: {series}")
                if len(samples) == self.rounds_of(name):
                    tally[f"{name}: rounds"] = len(samples)
                    tally[f"{name}: {kind} kB, earlier"] = early >> 10
                    tally[f"{name}: {kind} kB, later"] = late >> 10
        return tally
