"""RocksDB, in the process of driver_rocksdb.c."""

import re
import shutil
from argparse import Namespace
from pathlib import Path

from programs import build_driver
from report import Report
from server import MB, ROCKSDB, Client, Session, timed
from yardsticks import conda_file


def rocksdb_version(header: Path) -> str:
    text = header.read_text() if header.exists() else ""
    return ".".join(re.findall(r"#define ROCKSDB_(?:MAJOR|MINOR|PATCH) (\d+)", text))


class RocksDB(Client):
    def __init__(self, program: Path, *arguments: int) -> None:
        self._folder = program.with_name("rocksdb")
        super().__init__(ROCKSDB, list(map(str, [program, self._folder, *arguments])), "echo")

    def settle(self) -> float:
        """Finishes flush and compaction; returns the seconds it took."""
        return timed(lambda: self.run("settle"))

    def empty(self) -> None:
        self.close()
        shutil.rmtree(self._folder)
        self.start()


def open_rocksdb(options: Namespace, report: Report, folder: Path, session: Session,
                 distinct_words: int) -> RocksDB | None:
    """With the memory that dynamic tables have.  Without RocksDB nothing, and a note."""
    header = conda_file("rocksdb", "include/rocksdb/version.h", rocksdb_version)
    if header is None:
        report.note("SKIPPED the comparison with RocksDB: put micromamba on PATH for the"
                    " benchmark to install it from conda-forge.")
        return None
    prefix = header.parents[2]
    program = build_driver(folder, "driver_rocksdb", f"-I{prefix}/include",
                           prefix / "lib/librocksdb.so", f"-Wl,-rpath,{prefix}/lib",
                           "-Wl,--allow-shlib-undefined")
    memtables = session.size("dyntable.memory_limit")
    cache = session.size("shared_buffers") + session.size("dyntable.cache_size")
    report.note(f"RocksDB is {rocksdb_version(header)}, in its client's process, with"
                f" {memtables // MB} MB of memtables and {cache // MB} MB of block cache.")
    return RocksDB(program, options.clients, options.rows, distinct_words, memtables, cache)
