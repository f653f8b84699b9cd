"""Runs arrow_sizes.py with an interpreter that has pyarrow, which Debian does not package."""

import fcntl
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from report import Report
from server import BenchError

SCRIPT = Path(__file__).with_name("arrow_sizes.py")


def pyarrow_version(python: Path) -> str:
    """Empty if the interpreter is missing, or cannot run the script."""
    if not python.exists():
        return ""
    return subprocess.run([python, SCRIPT, "version"], capture_output=True, text=True,
                          check=False).stdout.strip()


def conda_interpreter() -> Path | None:
    """That of our own environment, which is created if it is missing."""
    folder = Path(os.environ.get("DYNTABLE_CI_CACHE") or "/var/tmp").absolute()
    prefix = folder / "dyntable-pyarrow"
    python = prefix / "bin" / "python"
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.path.lexists(prefix) and prefix.lstat().st_uid != os.geteuid():
            print(f"  {prefix} is another user's: set DYNTABLE_CI_CACHE", flush=True)
            return None
        if not pyarrow_version(python) and shutil.which("micromamba"):
            print(f"  installing pyarrow in {prefix}", flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run(["micromamba", "create", "-q", "-y", "-p", str(prefix),
                            "--override-channels", "-c", "conda-forge", "pyarrow"], check=False)
        return python if pyarrow_version(python) else None
    finally:
        os.close(lock)


@cache
def interpreter() -> Path | None:
    own = Path(sys.executable)
    return own if pyarrow_version(own) else conda_interpreter()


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
