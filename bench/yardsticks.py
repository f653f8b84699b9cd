"""Programs to compare with that Debian does not package: pyarrow, DuckDB and RocksDB."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from report import Report
from server import BenchError, Client

SCRIPT = Path(__file__).with_name("arrow_sizes.py")
DUCKDB = "DuckDB"
DUCKDB_THREADS = 2


def output_of(program: Path, *arguments: str) -> str:
    """Empty if the program is missing, or fails at once."""
    if not program.exists():
        return ""
    return subprocess.run([program, *arguments], capture_output=True, text=True,
                          check=False).stdout.strip()


def pyarrow_version(python: Path) -> str:
    return output_of(python, str(SCRIPT), "version")


def duckdb_version(program: Path) -> str:
    return output_of(program, "--version")


def conda_file(package: str, name: str, version: Callable[[Path], str]) -> Path | None:
    """A file in our own environment for the package, which is created if it is missing."""
    folder = Path(os.environ.get("DYNTABLE_CI_CACHE") or "/var/tmp").absolute()
    prefix = folder / f"dyntable-{package}"
    file = prefix / name
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.path.lexists(prefix) and prefix.lstat().st_uid != os.geteuid():
            print(f"  {prefix} is another user's: set DYNTABLE_CI_CACHE", flush=True)
            return None
        if not version(file) and shutil.which("micromamba"):
            print(f"  installing {package} in {prefix}", flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run(["micromamba", "create", "-q", "-y", "-p", str(prefix),
                            "--override-channels", "-c", "conda-forge", package], check=False)
        return file if version(file) else None
    finally:
        os.close(lock)


@cache
def interpreter() -> Path | None:
    own = Path(sys.executable)
    return own if pyarrow_version(own) else conda_file("pyarrow", "bin/python", pyarrow_version)


def arrow_sizes(report: Report, compared: str, *arguments: str) -> list[int]:
    """What the script prints.  Without pyarrow nothing, and the report says what is left out."""
    python = interpreter()
    if python is None:
        report.note(f"SKIPPED the comparison with {compared}: install pyarrow for python3, or put"
                    " micromamba on PATH for the benchmark to install it from conda-forge.")
        return []
    report.note(f"The sizes of {compared} are from pyarrow {pyarrow_version(python)}.")
    try:
        output = subprocess.check_output([str(python), str(SCRIPT), *arguments])
    except subprocess.CalledProcessError as error:
        raise BenchError(f"measuring {compared} failed") from error
    return [int(size) for size in output.split()]


@contextmanager
def open_duckdb(report: Report) -> Iterator[Client | None]:
    """An empty database file.  Without DuckDB nothing, and the report says so."""
    own = shutil.which("duckdb")
    program = Path(own) if own else conda_file("duckdb-cli", "bin/duckdb", duckdb_version)
    if program is None:
        report.note("SKIPPED the comparison with DuckDB: put duckdb on PATH, or micromamba for"
                    " the benchmark to install it from conda-forge.")
        yield None
        return
    report.note(f"DuckDB is {duckdb_version(program)}, with {DUCKDB_THREADS} threads.")
    with tempfile.TemporaryDirectory() as folder:
        command = [str(program), "-init", os.devnull, "-batch", "-bail", "-list", "-noheader",
                   "-nullvalue", "", f"{folder}/bench.duckdb"]
        with closing(Client(DUCKDB, command, ".print")) as client:
            client.run(f"SET threads = {DUCKDB_THREADS}; SET autoinstall_known_extensions = false")
            yield client
